/* Downloads into the store, over a few connections at once. */
#include "builder/fetch/download.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/progress.h"
#include "builder/fetch/partial.h"
#include "builder/fetch/transfer.h"
#include "builder/fetch/url.h"

#define CONNECTIONS 6 /* what browsers ask of one host */
#define POLL_MS 100
#define REFUSAL_SIZE_MAX 4096
#define RESUMES_MAX 64 /* attempts that brought new bytes, which are not counted as failures */

/* One connection, and the download that it is working on. */
struct slot {
    struct download *download; /* NULL if idle */
    struct partial partial;
    struct transfer transfer; /* closed while it waits for `start_at` */
    uint64_t start_at, resumed_from;
    size_t place;
    unsigned attempts, resumes;
    bool is_too_large, is_unwritable, is_refusal_cut;
    char refusal[REFUSAL_SIZE_MAX]; /* the start of an answer that is not the file */
    size_t refusal_size;
    struct error failure, first_failure;
};

struct pool {
    const struct store *store;
    CURLM *multi;
    struct slot slots[CONNECTIONS];
    const struct slot *turn; /* the one that may ask a patient place */
    uint64_t finished_bytes;
    size_t finished;
};

struct download *download_want(struct arena *arena, struct downloads *downloads,
                               const struct store *store, const char *name,
                               const struct digest *digest, uint64_t size)
{
    if (store_has(store, digest))
        return NULL;

    struct download *download = list_push(arena, downloads);
    *download = (struct download){.name = name, .is_pinned = true, .digest = *digest, .size = size};
    return download;
}

bool download_check_online(const struct store *store, const char *what, struct error *err)
{
    if (!store->is_offline)
        return true;
    error_set(err, ERROR_MISSING, "%s is not in the store, and hutch is offline",
              text_printable(what).s);
    return error_help(err, "run the command once with the network, or use a sources bundle");
}

static uint64_t size_limit(const struct download *download)
{
    return download->size ? SMALLER(download->size, DOWNLOAD_SIZE_MAX) : DOWNLOAD_SIZE_MAX;
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct slot *slot = context;
    size_t length = size * count;

    if (transfer_status(&slot->transfer) / 100 != 2) {
        size_t kept = SMALLER(length, sizeof slot->refusal - slot->refusal_size);
        memcpy(slot->refusal + slot->refusal_size, data, kept);
        slot->refusal_size += kept;
        slot->is_refusal_cut = kept < length;
        return kept;
    }
    slot->is_too_large = slot->partial.size + length > size_limit(slot->download);
    if (slot->is_too_large)
        return 0;
    slot->is_unwritable = !fd_write(slot->partial.draft.fd, data, length, &slot->failure);
    if (slot->is_unwritable)
        return 0;
    slot->partial.size += length;
    return length;
}

static void disconnect(struct pool *pool, struct slot *slot)
{
    if (slot->transfer.curl)
        curl_multi_remove_handle(pool->multi, slot->transfer.curl);
    transfer_close(&slot->transfer);
}

static void release(struct pool *pool, struct slot *slot)
{
    disconnect(pool, slot);
    partial_close(&slot->partial);
    if (pool->turn == slot)
        pool->turn = NULL;
    *slot = (struct slot){0};
}

static void pool_close(struct pool *pool)
{
    for (size_t i = 0; i < CONNECTIONS; i++)
        release(pool, &pool->slots[i]);
    curl_multi_cleanup(pool->multi);
}

static bool start_attempt(struct pool *pool, struct slot *slot, struct error *err)
{
    const struct download *download = slot->download;

    /* Only a digest can tell whether two attempts' bytes belong together. */
    if ((!download->is_pinned || slot->partial.size >= size_limit(download)) &&
        !partial_restart(&slot->partial, err))
        return false;
    if (!transfer_open(&slot->transfer, &download->places.items[slot->place], err))
        return false;

    CURL *curl = slot->transfer.curl;
    slot->resumed_from = slot->partial.size;
    slot->is_too_large = slot->is_refusal_cut = false;
    slot->refusal_size = 0;
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)slot->resumed_from);
    /* When it resumes, libcurl takes a refusal's body for that of a server without ranges. */
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, !download->explain || slot->resumed_from ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, slot);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, slot);
    return curl_multi_add_handle(pool->multi, curl) == CURLM_OK ||
           error_set(err, ERROR_FAILED, "can't set up libcurl");
}

static bool check_status(const struct slot *slot, const char *url, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct download *download = slot->download;

    if (http_check_status(url, transfer_status(&slot->transfer), err))
        return true;

    struct bytes body = {slot->refusal, slot->refusal_size};
    const char *reason = download->explain ? download->explain(&arena, body) : NULL;
    return reason && error_set(err, err->kind, "%s: %s", err->message, reason);
}

/* Fails with ERROR_INVALID if the wrong bytes came. */
static bool check_attempt(struct slot *slot, CURLcode code, struct error *err)
{
    struct download *download = slot->download;
    const char *url = http_address(slot->transfer.request);
    struct digest found;

    if (slot->is_too_large)
        return error_set(err, ERROR_INVALID, "%s is larger than the %s %" PRIu64 " bytes",
                         url_shown(url).s, download->size ? "expected" : "limit of",
                         size_limit(download));
    if (!transfer_check(&slot->transfer, code, err) || !check_status(slot, url, err) ||
        !digest_fd(slot->partial.draft.fd, &found, err))
        return false;
    if (download->is_pinned && !digest_equal(&found, &download->digest))
        return error_set(err, ERROR_INVALID, "%s has the wrong content: expected %s, found %s",
                         url_shown(url).s, digest_text(&download->digest).s, digest_text(&found).s);
    if (download->check && !download->check(download, slot->partial.draft.fd, err))
        return error_wrap(err, "%s", url_shown(url).s);
    download->digest = found;
    download->size = slot->partial.size;
    return true;
}

/* Decides what follows a failed attempt: the same place again, the next place, or giving up. */
static bool plan_next_attempt(struct slot *slot, CURLcode code, struct error *err)
{
    bool is_unusable = slot->failure.kind == ERROR_INVALID || code == CURLE_RANGE_ERROR ||
                       transfer_status(&slot->transfer) == 416;
    bool has_advanced = slot->download->is_pinned && slot->partial.size > slot->resumed_from;
    uint64_t delay_ms = 0;

    if (is_unusable && !partial_restart(&slot->partial, err))
        return false;
    if (is_unusable && slot->resumed_from > 0 && slot->resumes++ < RESUMES_MAX)
        return true;
    if (!has_advanced || slot->resumes++ >= RESUMES_MAX)
        slot->attempts++;
    if (transfer_plan_retry(&slot->transfer, code, slot->attempts, &delay_ms)) {
        slot->start_at = clock_milliseconds() + delay_ms;
        return true;
    }
    if (slot->place == 0)
        slot->first_failure = slot->failure;
    slot->attempts = 0;
    /* Patient places come last and have one server, which has now had all the patience. */
    if (++slot->place < slot->download->places.count &&
        !(slot->transfer.request->is_patient &&
          transfer_cause(&slot->transfer, code) != RETRY_NEVER))
        return true;
    *err = slot->first_failure;
    if (slot->place > 1)
        error_record_help(err, "the last fallback failed too: %s", slot->failure.message);
    return error_wrap(err, "downloading %s", text_printable(slot->download->name).s);
}

static bool end_attempt(struct pool *pool, struct slot *slot, CURLcode code, struct error *err)
{
    if (slot->is_unwritable) {
        *err = slot->failure;
        return error_wrap(err, "downloading to %s", pool->store->partial);
    }
    if (slot->is_refusal_cut)
        code = CURLE_OK;
    if (!check_attempt(slot, code, &slot->failure)) {
        bool goes_on = plan_next_attempt(slot, code, err);
        disconnect(pool, slot);
        if (goes_on || !slot->download->is_optional || err->kind != ERROR_MISSING)
            return goes_on;
    } else if (!partial_commit(&slot->partial, pool->store, &slot->download->digest, err)) {
        return false;
    }
    pool->finished++;
    pool->finished_bytes += slot->partial.size;
    release(pool, slot);
    return true;
}

static bool may_start(struct pool *pool, const struct slot *slot)
{
    if (!slot->download || slot->transfer.curl || clock_milliseconds() < slot->start_at)
        return false;
    if (!slot->download->places.items[slot->place].is_patient)
        return true;
    if (!pool->turn)
        pool->turn = slot;
    return pool->turn == slot;
}

static bool fill_slots(struct pool *pool, struct downloads *downloads, size_t *next,
                       struct error *err)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + CONNECTIONS; slot++) {
        if (!slot->download && *next < downloads->count) {
            struct download *download = slot->download = &downloads->items[(*next)++];
            if (!partial_open(&slot->partial, pool->store,
                              download->is_pinned ? &download->digest : NULL, err))
                return false;
        }
        if (may_start(pool, slot) && !start_attempt(pool, slot, err))
            return false;
    }
    return true;
}

static bool exchange(struct pool *pool, struct error *err)
{
    int count = 0;

    if (curl_multi_poll(pool->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK ||
        curl_multi_perform(pool->multi, &count) != CURLM_OK)
        return error_set(err, ERROR_FAILED, "libcurl can't go on with the downloads");
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *slot = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &slot);
        if (message->msg == CURLMSG_DONE &&
            !end_attempt(pool, (struct slot *)slot, message->data.result, err))
            return false;
    }
    return true;
}

static uint64_t bytes_so_far(const struct pool *pool)
{
    uint64_t sum = pool->finished_bytes;

    for (size_t i = 0; i < CONNECTIONS; i++)
        sum += pool->slots[i].partial.size;
    return sum;
}

bool download_all(const struct store *store, struct downloads *downloads, const char *what,
                  struct error *err)
{
    AUTO_BUFFER struct buffer title = {0};
    uint64_t total = 0;
    size_t next = 0;
    bool is_fine = true;

    if (downloads->count == 0)
        return true;
    if (!download_check_online(store, downloads->items[0].name, err))
        return false;
    LIST_EACH (download, downloads)
        total += download->size;
    buffer_printf(&title, "downloading %s", what);
    if (total > 0)
        buffer_printf(&title, " (%s)", units_size(total).s);

    CLEANUP(pool_close) struct pool pool = {.store = store, .multi = curl_multi_init()};
    struct progress progress = progress_start(title.data);
    while (is_fine && pool.finished < downloads->count) {
        is_fine = fill_slots(&pool, downloads, &next, err) && exchange(&pool, err);
        progress_update(&progress, bytes_so_far(&pool), total);
    }
    progress_finish(&progress, is_fine);
    return is_fine;
}

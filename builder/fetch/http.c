/* One HTTP request whose answer fits in memory. */
#include "builder/fetch/http.h"

#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "builder/fetch/transfer.h"
#include "builder/fetch/url.h"

struct answer {
    const struct transfer *transfer;
    struct buffer *body;
    bool is_too_large, is_cut_short;
};

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct answer *answer = context;
    const struct http_request *request = answer->transfer->request;

    answer->is_cut_short = request->is_probe && transfer_status(answer->transfer) / 100 == 2;
    if (answer->is_cut_short)
        return 0;
    answer->is_too_large = answer->body->size + size * count > request->limit;
    if (answer->is_too_large)
        return 0;
    buffer_append(answer->body, data, size * count);
    return size * count;
}

static struct http_response describe(struct arena *arena, const struct transfer *transfer,
                                     const struct buffer *body)
{
    struct http_response response = {
        .status = transfer_status(transfer),
        .body = {arena_copy(arena, body->data, body->size), body->size},
    };
    struct curl_header *header = NULL;
    char *url = NULL;

    curl_easy_getinfo(transfer->curl, CURLINFO_EFFECTIVE_URL, &url);
    response.url = arena_text(arena, url ? url : transfer->request->url);
    while ((header = curl_easy_nextheader(transfer->curl, CURLH_HEADER, -1, header)))
        *list_push(arena, &response.headers) =
            arena_printf(arena, "%s: %s", header->name, header->value);
    return response;
}

const char *http_address(const struct http_request *request)
{
    return request->written ? request->written : request->url;
}

bool http_send(struct arena *arena, const struct http_request *request,
               struct http_response *response_out, struct error *err)
{
    AUTO_TRANSFER struct transfer transfer = {0};
    AUTO_BUFFER struct buffer body = {0};
    struct answer answer = {.transfer = &transfer, .body = &body};
    CURLcode code = CURLE_OK;

    if (!transfer_open(&transfer, request, err))
        return false;
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &answer);
    for (unsigned attempts = 1;; attempts++) {
        uint64_t delay_ms = 0;

        buffer_clear(&body);
        code = curl_easy_perform(transfer.curl);
        if (!transfer_plan_retry(&transfer, code, attempts, &delay_ms))
            break;
        poll(NULL, 0, (int)delay_ms);
    }
    if (answer.is_too_large)
        return error_set(err, ERROR_INVALID, "%s is larger than the limit of %s",
                         url_shown(http_address(request)).s, units_size(request->limit).s);
    if (!answer.is_cut_short && !transfer_check(&transfer, code, err))
        return false;
    *response_out = describe(arena, &transfer, &body);
    return true;
}

bool http_check_status(const char *url, long status, struct error *err)
{
    if (status / 100 == 2)
        return true;
    if (status == 404 || status == 410)
        return error_set(err, ERROR_MISSING, "%s does not exist (HTTP %ld)", url_shown(url).s,
                         status);
    if (status == 401 || status == 403)
        return error_set(err, ERROR_FAILED, "%s refused access (HTTP %ld)", url_shown(url).s,
                         status);
    return error_set(err, ERROR_FAILED, "%s answered HTTP %ld", url_shown(url).s, status);
}

bool http_get(struct arena *arena, const struct http_request *request,
              struct http_response *response_out, struct error *err)
{
    return http_send(arena, request, response_out, err) &&
           http_check_status(http_address(request), response_out->status, err);
}

const char *http_header(const struct http_response *response, const char *name)
{
    size_t length = strlen(name);

    LIST_EACH (header, &response->headers)
        if (strncasecmp(*header, name, length) == 0 && (*header)[length] == ':')
            return *header + length + strlen(": ");
    return NULL;
}

const char *http_basic_authorization(struct arena *arena, const char *user_and_password)
{
    size_t length = strlen(user_and_password);
    size_t size = sodium_base64_encoded_len(length, sodium_base64_VARIANT_ORIGINAL);

    return arena_printf(arena, "Basic %s",
                        sodium_bin2base64(arena_array(arena, size, 1), size,
                                          (const unsigned char *)user_and_password, length,
                                          sodium_base64_VARIANT_ORIGINAL));
}

const char *http_next_page(struct arena *arena, const struct http_response *response)
{
    const char *link = http_header(response, "Link");

    if (!link || *link != '<' || !strstr(link, "next"))
        return NULL;
    return url_resolve(arena, response->url, arena_copy(arena, link + 1, strcspn(link + 1, ">")));
}

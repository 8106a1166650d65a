/* Signatures in a registry, as referrers of their image. */
#include "builder/ship/referrers.h"

#include <string.h>

#include "base/map.h"
#include "base/message.h"
#include "builder/fetch/url.h"
#include "builder/ship/upload.h"
#include "verify/documents.h"

#define PAGES_MAX 1000           /* of tags or referrers; registries give 50 to 1000 on each */
#define PAGE_SIZE_MAX (64 * MIB) /* some give all tags on one */
#define MENDING_ROUNDS_MAX 20 /* each round but the last means that another signer came between */

struct pages LIST_OF(const cJSON *);

/* A list that is not there has no pages. */
static bool get_pages(struct registry *registry, const char *url, struct pages *pages_out,
                      struct error *err)
{
    struct http_request request = {
        .url = url, .accept = MEDIA_INDEX ", application/json", .limit = PAGE_SIZE_MAX};
    struct http_response response;

    for (*pages_out = (struct pages){0}; request.url;
         request.url = http_next_page(registry->arena, &response)) {
        if (pages_out->count == PAGES_MAX)
            return error_set(err, ERROR_FAILED, "%s has more than %d pages", url, PAGES_MAX);
        if (!registry_send(registry, &request, &response, err))
            return false;
        if (!http_check_status(response.url, response.status, err))
            return pages_out->count == 0 && err->kind == ERROR_MISSING;
        if (!json_parse(registry->arena, response.body, list_push(registry->arena, pages_out), err))
            return error_wrap(err, "%s", url_shown(response.url).s);
    }
    return true;
}

static const char *list_tag(struct arena *arena, const struct digest *image)
{
    return arena_printf(arena, "sha256-%s", digest_hex(image).s);
}

/* Half of the signature's digest, since a tag has at most 128 characters. */
static const char *own_tag(struct arena *arena, const struct digest *image,
                           const struct digest *signature)
{
    return arena_printf(arena, "%s.%.32s", list_tag(arena, image), digest_hex(signature).s);
}

/* What a registry knows of an image's signatures. */
struct referrers_listing {
    const cJSON *index;     /* the one under the list's tag, if that is how this registry works */
    struct strings listed;  /* digests */
    struct strings dropped; /* the tags of those that the index lacks */
};

static void take_entries(struct arena *arena, const cJSON *index, const struct digest *image,
                         struct referrers_listing *listing, struct map *tags)
{
    JSON_EACH (entry, json_get(index, "manifests")) {
        const char *text = json_text(entry, "digest");
        struct digest digest;

        if (text_equal(json_text(entry, "artifactType"), ARTIFACT_SIGNATURE) && text &&
            digest_parse(text, &digest) &&
            !map_put(arena, tags, own_tag(arena, image, &digest), text))
            *list_push(arena, &listing->listed) = text;
    }
}

static bool take_listing(struct registry *registry, const struct digest *image,
                         struct referrers_listing *listing, struct error *err)
{
    struct arena *arena = registry->arena;
    const char *prefix = arena_printf(arena, "%s.", list_tag(arena, image));
    struct map listed_tags = {0};
    struct pages pages;

    *listing = (struct referrers_listing){0};
    if (!get_pages(registry, arena_printf(arena, "referrers/%s", digest_text(image).s), &pages,
                   err))
        return false;
    LIST_EACH (page, &pages)
        take_entries(arena, *page, image, listing, &listed_tags);
    if (pages.count > 0)
        return true;

    if (!get_pages(registry, arena_printf(arena, "manifests/%s", list_tag(arena, image)), &pages,
                   err))
        return false;
    listing->index = pages.count > 0 ? pages.items[0] : NULL;
    take_entries(arena, listing->index, image, listing, &listed_tags);
    if (!get_pages(registry, "tags/list", &pages, err))
        return false;
    LIST_EACH (page, &pages)
        JSON_EACH (entry, json_get(*page, "tags")) {
            const char *tag = cJSON_GetStringValue(entry);
            if (tag && text_starts_with(tag, prefix) && strlen(tag) == strlen(prefix) + 32 &&
                strspn(tag + strlen(prefix), "0123456789abcdef") == 32 &&
                !map_get(&listed_tags, tag))
                *list_push(arena, &listing->dropped) = tag;
        }
    return true;
}

/* Appends the manifests at VERSIONS, less any that is gone or is no signature of IMAGE. */
static bool fetch_signatures(struct registry *registry, const struct digest *image,
                             const struct strings *versions, struct manifests *signatures,
                             struct error *err)
{
    if (signatures->count + versions->count >= LAYOUT_MANIFESTS_MAX)
        return error_set(err, ERROR_INVALID, "the image has more than %d signatures",
                         LAYOUT_MANIFESTS_MAX - 1);
    LIST_EACH (version, versions) {
        struct manifest found = {0};

        if (!registry_get_manifest(registry, *version, &found.text, err)) {
            if (err->kind != ERROR_MISSING)
                return false;
            continue;
        }
        found.descriptor.digest = digest_of(found.text);
        if (found.text.size <= LAYOUT_DOCUMENT_MAX &&
            json_parse(registry->arena, found.text, &found.json, err) &&
            text_equal(json_text(found.json, "artifactType"), ARTIFACT_SIGNATURE) &&
            text_equal(json_text(json_get(found.json, "subject"), "digest"), digest_text(image).s))
            *list_push(registry->arena, signatures) = found;
        else
            message_warning("%s is no signature of this image, and is left out", *version);
    }
    return true;
}

bool referrers_fetch(struct registry *registry, const struct digest *image,
                     struct manifests *signatures_out, struct error *err)
{
    struct referrers_listing listing;

    *signatures_out = (struct manifests){0};
    return take_listing(registry, image, &listing, err) &&
           fetch_signatures(registry, image, &listing.listed, signatures_out, err) &&
           fetch_signatures(registry, image, &listing.dropped, signatures_out, err);
}

/* Each signer looks again after it wrote, so whoever writes last leaves the list complete. */
static bool mend_list(struct registry *registry, const struct digest *image, struct error *err)
{
    struct arena *arena = registry->arena;

    for (unsigned round = 0; round < MENDING_ROUNDS_MAX; round++) {
        struct manifests absent = {0};
        struct http_response response;
        struct referrers_listing listing;

        if (!take_listing(registry, image, &listing, err) ||
            !fetch_signatures(registry, image, &listing.dropped, &absent, err))
            return false;
        if (absent.count == 0)
            return true;

        const cJSON *index = listing.index;
        if ((!index && !json_parse(arena, bytes_of_text("{}"), &index, err)) ||
            !upload_manifest(registry, list_tag(arena, image), MEDIA_INDEX,
                             document_index(arena, index, &absent), &response, err))
            return false;
    }
    return error_set(err, ERROR_FAILED, "the list of signatures keeps changing; push again");
}

bool referrers_add(struct registry *registry, const struct digest *image,
                   const struct manifest *signature, struct error *err)
{
    const struct digest *digest = &signature->descriptor.digest;
    struct http_response response;

    if (!upload_manifest(registry, digest_text(digest).s, MEDIA_MANIFEST, signature->text,
                         &response, err))
        return false;
    /* With this header, a registry says that it keeps the list itself. */
    return http_header(&response, "OCI-Subject") ||
           (upload_manifest(registry, own_tag(registry->arena, image, digest), MEDIA_MANIFEST,
                            signature->text, &response, err) &&
            mend_list(registry, image, err));
}

/* Signatures in a registry, as referrers of their image. */
#include "builder/ship/referrers.h"

#include <string.h>

#include "base/map.h"
#include "base/message.h"
#include "builder/fetch/url.h"
#include "builder/ship/wrapper.h"
#include "verify/documents.h"
#include "verify/json_tree.h"

#define PAGES_MAX 1000           /* of tags or referrers; registries give 50 to 1000 on each */
#define PAGE_SIZE_MAX (64 * MIB) /* some give all tags on one */
#define MENDING_ROUNDS_MAX 20 /* each round but the last means that another signer came between */

struct pages LIST_OF(const cJSON *);

static bool get_page(struct registry *registry, const char *url, bool stays,
                     struct http_response *response_out, struct error *err)
{
    struct http_request request = {.url = url,
                                   .accept = MEDIA_INDEX ", application/json",
                                   .limit = PAGE_SIZE_MAX,
                                   .stays = stays};

    return registry_send(registry, &request, response_out, err);
}

/* RESPONSE is the answer for the first. */
static bool read_pages(struct registry *registry, struct http_response response,
                       struct pages *pages_out, struct error *err)
{
    for (*pages_out = (struct pages){0}; pages_out->count < PAGES_MAX;) {
        if (!registry_check(registry, &response, err))
            return false;
        if (!json_parse(registry->arena, response.body, list_push(registry->arena, pages_out), err))
            return error_wrap(err, "%s", url_shown(response.url).s);

        const char *next = http_next_page(registry->arena, &response);
        if (!next)
            return true;
        if (!get_page(registry, next, false, &response, err))
            return false;
    }
    return error_set(err, ERROR_FAILED, "%s has more than %d pages", url_shown(response.url).s,
                     PAGES_MAX);
}

static bool is_index(const cJSON *document, const char *content_type)
{
    return text_equal(json_text(document, "mediaType"), MEDIA_INDEX) ||
           (content_type && text_starts_with(content_type, MEDIA_INDEX));
}

/* Registries say in many ways that they lack the API. A fault or a limit on rates is not one. */
static bool says_no_api(const struct http_response *response)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *document = NULL;
    struct error ignored;

    if (response->status / 100 != 2)
        return response->status == 501 ||
               (response->status < 500 && response->status != 408 && response->status != 429);
    return !json_parse(&arena, response->body, &document, &ignored) ||
           !is_index(document, http_header(response, "Content-Type"));
}

/* No pages mean that there is no API. */
static bool ask_api(struct registry *registry, const struct digest *image, struct pages *pages_out,
                    struct error *err)
{
    const char *path = arena_printf(registry->arena, "referrers/%s", digest_text(image).s);
    struct http_response response;

    *pages_out = (struct pages){0};
    if (registry->lacks_referrers)
        return true;
    if (!get_page(registry, path, true, &response, err))
        return false;

    /* GHCR's redirect loses the question, and leads to a web page that limits rates. */
    const char *location = response.status / 100 == 3 ? http_header(&response, "Location") : NULL;
    if (location && strstr(url_unescape(registry->arena, location), path) &&
        !get_page(registry, path, false, &response, err))
        return false;
    registry->lacks_referrers = says_no_api(&response);
    return registry->lacks_referrers || read_pages(registry, response, pages_out, err);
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
    bool may_write_index;   /* that tag is free, or leads to an index */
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

/* GitLab answers for that tag with the image itself, which is no list, and must not become one. */
static bool take_index(struct registry *registry, const struct digest *image,
                       struct referrers_listing *listing, struct error *err)
{
    const cJSON *document = NULL;
    struct bytes text;

    if (!registry_get_manifest(registry, list_tag(registry->arena, image), &text, err))
        return listing->may_write_index = err->kind == ERROR_MISSING;
    if (!json_parse(registry->arena, text, &document, err))
        return error_wrap(err, "the list of signatures");
    listing->may_write_index = json_get(document, "manifests");
    listing->index = listing->may_write_index ? document : NULL;
    return true;
}

static bool take_tags(struct registry *registry, const struct digest *image,
                      const struct map *listed_tags, struct referrers_listing *listing,
                      struct error *err)
{
    const char *prefix = arena_printf(registry->arena, "%s.", list_tag(registry->arena, image));
    struct http_response response;
    struct pages pages;

    if (!get_page(registry, "tags/list", false, &response, err))
        return false;
    if (!registry_check(registry, &response, err))
        return err->kind == ERROR_MISSING;
    if (!read_pages(registry, response, &pages, err))
        return false;
    LIST_EACH (page, &pages)
        JSON_EACH (entry, json_get(*page, "tags")) {
            const char *tag = cJSON_GetStringValue(entry);
            if (tag && text_starts_with(tag, prefix) && strlen(tag) == strlen(prefix) + 32 &&
                strspn(tag + strlen(prefix), "0123456789abcdef") == 32 &&
                !map_get(listed_tags, tag))
                *list_push(registry->arena, &listing->dropped) = tag;
        }
    return true;
}

static bool take_listing(struct registry *registry, const struct referrers_subject *subject,
                         struct referrers_listing *listing, struct error *err)
{
    const struct digest *image = &subject->image;
    struct map listed_tags = {0};
    struct pages pages;

    *listing = (struct referrers_listing){0};
    if (subject->is_wrapped)
        return take_tags(registry, image, &listed_tags, listing, err);
    if (!ask_api(registry, image, &pages, err))
        return false;
    LIST_EACH (page, &pages)
        take_entries(registry->arena, *page, image, listing, &listed_tags);
    if (pages.count > 0)
        return true;
    if (!take_index(registry, image, listing, err))
        return false;
    take_entries(registry->arena, listing->index, image, listing, &listed_tags);
    return take_tags(registry, image, &listed_tags, listing, err);
}

/* Appends the manifests at VERSIONS, less any that is gone or is no signature of IMAGE. */
static bool fetch_signatures(struct registry *registry, const struct digest *image,
                             const struct strings *versions, bool takes_wrapped,
                             struct manifests *signatures, struct error *err)
{
    if (signatures->count + versions->count >= LAYOUT_MANIFESTS_MAX)
        return error_set(err, ERROR_INVALID, "the image has more than %d signatures",
                         LAYOUT_MANIFESTS_MAX - 1);
    LIST_EACH (version, versions) {
        struct manifest found;
        bool was_wrapped = false;

        if (!wrapper_fetch(registry, *version, &found, &was_wrapped, err)) {
            if (err->kind == ERROR_INVALID)
                message_warning("%s is left out: %s", *version, err->message);
            else if (err->kind != ERROR_MISSING)
                return false;
        } else if (found.text.size > LAYOUT_DOCUMENT_MAX ||
                   !text_equal(json_text(found.json, "artifactType"), ARTIFACT_SIGNATURE) ||
                   !text_equal(json_text(json_get(found.json, "subject"), "digest"),
                               digest_text(image).s)) {
            message_warning("%s is no signature of this image, and is left out", *version);
        } else if (takes_wrapped || !was_wrapped) {
            *list_push(registry->arena, signatures) = found;
        }
    }
    return true;
}

bool referrers_fetch(struct registry *registry, const struct referrers_subject *subject,
                     struct manifests *signatures_out, struct error *err)
{
    struct referrers_listing listing;

    *signatures_out = (struct manifests){0};
    return take_listing(registry, subject, &listing, err) &&
           fetch_signatures(registry, &subject->image, &listing.listed, true, signatures_out,
                            err) &&
           fetch_signatures(registry, &subject->image, &listing.dropped, true, signatures_out, err);
}

/* Others' entries stay. The distribution spec has an entry repeat the annotations. */
static void write_index(const cJSON *old, const struct manifests *added, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "schemaVersion", 2);
    json_put_text(&json, "mediaType", MEDIA_INDEX);
    json_begin_array(&json, "manifests");
    JSON_EACH (entry, json_get(old, "manifests"))
        json_put_tree(&json, NULL, entry);
    LIST_EACH (manifest, added) {
        document_begin_descriptor(&json, NULL, descriptor_of(&manifest_kind, manifest->text));
        json_put_text(&json, "artifactType", ARTIFACT_SIGNATURE);
        if (json_get(manifest->json, "annotations"))
            json_put_tree(&json, "annotations", json_get(manifest->json, "annotations"));
        json_end_object(&json);
    }
    json_end_array(&json);
    if (json_get(old, "annotations"))
        json_put_tree(&json, "annotations", json_get(old, "annotations"));
    json_end_object(&json);
}

/* Each signer looks again after it wrote, so whoever writes last leaves the list complete. */
static bool mend_list(struct upload *upload, const struct referrers_subject *subject,
                      struct error *err)
{
    struct registry *registry = upload->registry;

    for (unsigned round = 0; round < MENDING_ROUNDS_MAX; round++) {
        AUTO_BUFFER struct buffer index = {0};
        struct manifests absent = {0};
        struct referrers_listing listing;

        if (!take_listing(registry, subject, &listing, err) ||
            (listing.may_write_index &&
             !fetch_signatures(registry, &subject->image, &listing.dropped, false, &absent, err)))
            return false;
        if (absent.count == 0)
            return true;
        write_index(listing.index, &absent, &index);
        if (!upload_manifest(upload, list_tag(registry->arena, &subject->image), MEDIA_INDEX,
                             buffer_bytes(&index), err))
            return false;
    }
    return error_set(err, ERROR_FAILED, "the list of signatures keeps changing; push again");
}

bool referrers_add(struct upload *upload, const struct referrers_subject *subject,
                   const struct manifest *signature, struct error *err)
{
    struct registry *registry = upload->registry;
    const char *tag = own_tag(registry->arena, &subject->image, &signature->descriptor.digest);
    bool uses_api = !subject->is_wrapped && !registry->lacks_referrers;
    struct upload_receipt receipt;

    if (!upload_artifact(upload, signature, &receipt, err))
        return false;
    if (uses_api && upload->wraps)
        return error_set(err, ERROR_FAILED,
                         "%s takes hutch's images and not their signatures, and nobody would find "
                         "a wrapped one there",
                         registry->reference.host) ||
               error_help(err, "have it allow " ARTIFACT_SIGNATURE ", " MEDIA_ENVELOPE
                               " and " MEDIA_MINISIG);
    return (uses_api && receipt.is_in_listing) ||
           (upload_manifest(upload, tag, MEDIA_MANIFEST, receipt.text, err) &&
            (upload->wraps || mend_list(upload, subject, err)));
}

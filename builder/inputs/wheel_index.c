/* Finding a project's wheels. No index is built in: the settings, or else pip itself, name one. */
#include "builder/inputs/wheel_index.h"

#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "builder/fetch/download.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/variables.h"
#include <fcntl.h>

#define PAGE_SIZE_MAX (128 * MIB) /* projects with nightly builds have pages of tens of MiB */
#define FILE_SCHEME "file://"

static struct map load_pip_settings(struct arena *arena)
{
    const char *chosen = settings_variable("PIP_CONFIG_FILE");
    const char *own = settings_path(arena, "XDG_CONFIG_HOME", "pip/pip.conf");
    const char *const paths[] = {
        "/etc/xdg/pip/pip.conf",
        "/etc/pip.conf",
        settings_path(arena, "HOME", ".pip/pip.conf"),
        own ? own : settings_path(arena, "HOME", ".config/pip/pip.conf"),
        chosen,
    };
    struct map settings = {0};

    for (size_t i = 0; i < COUNT_OF(paths) && !text_equal(chosen, "/dev/null"); i++)
        settings_load(arena, paths[i], &settings);
    return settings;
}

static const char *pip_setting(struct arena *arena, const struct map *settings,
                               const char *variable, const char *key)
{
    const char *value = settings_variable(variable);

    value = value ? value : map_get(settings, arena_printf(arena, "install.%s", key));
    value = value ? value : map_get(settings, arena_printf(arena, "global.%s", key));
    return value ? value : "";
}

static void add_all(struct arena *arena, struct wheel_places *all, const struct strings *listed,
                    const char *setting)
{
    struct strings set = strings_split(arena, setting, " \t\n");

    LIST_EACH (each, listed)
        *list_push(arena, all) = (struct wheel_place){*each, .is_projects = true};
    LIST_EACH (each, &set)
        list_push(arena, all)->written = *each;
}

/* PATH beneath PLACE, or PLACE itself if that is NULL. Only `url` and `written` are set. */
static bool locate(struct arena *arena, const struct wheel_index *index,
                   const struct wheel_place *place, const char *path, struct http_request *out,
                   struct error *err)
{
    const char *written = path ? url_append(arena, place->written, path) : place->written;

    *out = (struct http_request){.url = written};
    if (place->is_projects &&
        !variables_expand(arena, written, &index->job->store->variables, &out->url, err))
        return error_wrap(err, "%s", url_shown(place->written).s);
    out->written = text_equal(out->url, written) ? NULL : written;
    return true;
}

static bool add_default_index(struct wheel_index *index, struct error *err)
{
    static const char *const help[] = {"env", "COLUMNS=999", "python3", "-I", "-m",
                                       "pip", "download",    "--help",  NULL};
    struct arena *arena = index->job->arena;

    if (!input_check_may_guess(index->job, "PIP_INDEX_URL", err))
        return false;
    const char *option = strstr(settings_ask(arena, help), "--index-url");
    const char *url = option ? strstr(option, "https://") : NULL;

    if (!url) {
        error_set(err, ERROR_FAILED, "no index is set, and pip is not installed to name its own");
        return error_help(err, "set PIP_INDEX_URL, or add --index-url or --find-links to the file");
    }
    list_push(arena, &index->indexes)->written = arena_copy(arena, url, strcspn(url, ") \n"));
    index->wants_default = false;
    return true;
}

static struct wheel_link *add_link(struct arena *arena, struct wheel_links *links,
                                   const char *file_name)
{
    struct wheel_link link = {.file_name = file_name};
    const char *ending = requirement_archive_ending(file_name);

    if (!ending || !wheel_parse_name(arena, file_name, &link.name))
        return NULL;
    if (link.name.is_source)
        link.file_name = wheel_name_of_source(arena, link.name.project, link.name.version, ending);
    *list_push(arena, links) = link;
    return &links->items[links->count - 1];
}

/* A login in the address of PAGE goes to that origin alone, and a link may repeat its variables. */
static struct http_request request_for(struct arena *arena, const char *url,
                                       const struct http_request *page)
{
    const char *login = url_login(arena, page->url);
    struct http_request request = {.url = url_without_login(arena, url), .written = page->written};

    if (page->written && url != page->url)
        request.written = arena_printf(arena, "the link on %s", url_shown(page->written).s);
    if (login && url_same_origin(url, page->url))
        request.authorization =
            http_basic_authorization(arena, arena_printf(arena, "%s%s", url_unescape(arena, login),
                                                         strchr(login, ':') ? "" : ":"));
    return request;
}

static void add_remote(struct arena *arena, struct wheel_links *links, const char *file_name,
                       const char *url, const struct http_request *page)
{
    struct wheel_link *link = add_link(arena, links, file_name);
    const char *hash = strstr(url, "#sha256=");

    if (link) {
        link->request = request_for(arena, url, page);
        link->sha256 = hash ? hash + strlen("#sha256=") : NULL;
    }
}

/* *STATUS_OUT is 0 if no answer came. A page that does not exist has no links. */
static bool read_page(struct arena *arena, const struct http_request *page,
                      struct wheel_links *links, long *status_out, struct error *err)
{
    struct http_request request = request_for(arena, page->url, page);
    struct http_response response;

    request.accept = "application/vnd.pypi.simple.v1+html, text/html";
    request.limit = PAGE_SIZE_MAX;
    *status_out = 0;
    if (!http_send(arena, &request, &response, err))
        return false;
    *status_out = response.status;
    if (!http_check_status(http_address(&request), response.status, err))
        return err->kind == ERROR_MISSING;

    struct strings targets = wheel_page_links(arena, response.body.data);
    LIST_EACH (target, &targets) {
        const char *url = url_resolve(arena, response.url, *target);
        if (url)
            add_remote(arena, links, url_file_name(arena, url), url, page);
    }
    return true;
}

static bool read_folder(struct arena *arena, const char *folder, const struct http_request *place,
                        struct wheel_links *links, struct error *err)
{
    struct strings names;

    if (!folder_list_at(arena, AT_FDCWD, folder, &names))
        return error_system(err, "can't list %s",
                            place->written ? url_shown(place->written).s
                                           : text_printable(folder).s);
    strings_sort_unique(&names);
    LIST_EACH (name, &names) {
        struct wheel_link *link = add_link(arena, links, *name);
        if (link)
            link->path = path_join(arena, folder, *name);
    }
    return true;
}

/* The folder that PLACE stands for, or NULL if it is on the network. */
static const char *as_folder(struct arena *arena, const char *place)
{
    if (text_starts_with(place, FILE_SCHEME))
        return url_unescape(arena, place + strlen(FILE_SCHEME));
    return strstr(place, "://") ? NULL : place;
}

static bool read_find_links(struct wheel_index *index, const char *path,
                            const struct wheel_places *places, struct error *err)
{
    struct arena *arena = index->job->arena;
    struct http_request page;
    long status = 0;

    LIST_EACH (place, places) {
        if (!locate(arena, index, place, NULL, &page, err))
            return false;
        const char *folder = as_folder(arena, page.url);
        /* Like pip, look beside the requirements file first. */
        const char *beside = folder ? path_join(arena, path_parent(arena, path), folder) : NULL;

        if (folder ? !read_folder(arena, folder_exists(beside) ? beside : folder, &page,
                                  &index->found_links, err)
                   : !download_check_online(index->job->store, "a wheel", err))
            return false;
        if (!folder && !read_page(arena, &page, &index->found_links, &status, err))
            message_warning("passing over a page of --find-links: %s", err->message);
    }
    return true;
}

bool wheel_index_open(const struct input_job *job, const char *path,
                      const struct wheel_sources *sources, struct wheel_index *index_out,
                      struct error *err)
{
    struct arena *arena = job->arena;
    struct map settings = load_pip_settings(arena);
    const char *const firsts[] = {
        sources->index,
        pip_setting(arena, &settings, "PIP_INDEX_URL", "index-url"),
        settings_variable("UV_DEFAULT_INDEX"),
        settings_variable("UV_INDEX_URL"),
    };
    const char *no_index = pip_setting(arena, &settings, "PIP_NO_INDEX", "no-index");
    struct wheel_places places = {0};

    *index_out = (struct wheel_index){.job = job, .folder = path_parent(arena, path)};
    if (!sources->has_no_index && (!no_index[0] || !strchr("1tTyY", no_index[0]))) {
        for (size_t i = 0; i < COUNT_OF(firsts) && index_out->indexes.count == 0; i++)
            if (firsts[i] && firsts[i][0])
                *list_push(arena, &index_out->indexes) =
                    (struct wheel_place){firsts[i], .is_projects = i == 0};
        index_out->wants_default = index_out->indexes.count == 0;
        add_all(arena, &index_out->indexes, &sources->extra_indexes,
                pip_setting(arena, &settings, "PIP_EXTRA_INDEX_URL", "extra-index-url"));
    }
    add_all(arena, &places, &sources->find_links,
            pip_setting(arena, &settings, "PIP_FIND_LINKS", "find-links"));
    return read_find_links(index_out, path, &places, err);
}

/* An archive that a forge makes of a tag is called "v1.2.zip", whatever the project. */
static const char *name_for(struct arena *arena, const char *project, const char *file_name)
{
    const char *ending = requirement_archive_ending(file_name);
    struct wheel_name name;

    if (!ending || text_equal(ending, ".whl") ||
        (wheel_parse_name(arena, file_name, &name) && text_equal(name.project, project) &&
         strchr("0123456789", name.version[0])))
        return file_name;
    return wheel_name_of_source(arena, project, WHEEL_VERSION_UNKNOWN, ending);
}

/* A path is from the folder of the requirements file, or else from the spec's. */
static void add_local(struct arena *arena, const struct wheel_index *index,
                      const struct requirement *requirement, struct wheel_links *links)
{
    const char *beside = path_join(arena, index->folder, requirement->path);
    const char *other = path_join(arena, index->job->folder, requirement->path);
    struct wheel_link *link =
        add_link(arena, links, name_for(arena, requirement->name, tree_last_name(beside)));

    if (link)
        link->path = file_exists(beside) || !file_exists(other) ? beside : other;
}

bool wheel_index_list_named(struct arena *arena, const struct wheel_index *index,
                            const struct requirement *requirement, struct wheel_offer *offer_out,
                            struct error *err)
{
    const char *project = requirement->name, *url = requirement->url;
    struct http_request page;

    *offer_out = (struct wheel_offer){0};
    if (requirement->path) {
        add_local(arena, index, requirement, &offer_out->links);
        return true;
    }
    if (url) {
        if (!locate(arena, index, &(struct wheel_place){url, .is_projects = true}, NULL, &page,
                    err))
            return false;
        add_remote(arena, &offer_out->links,
                   name_for(arena, project, url_file_name(arena, page.url)), page.url, &page);
        return true;
    }
    LIST_EACH (link, &index->found_links)
        if (text_equal(link->name.project, project))
            *list_push(arena, &offer_out->links) = *link;
    return true;
}

/* Gives the reason if the index has no answer, or else NULL. */
static const char *ask_one(struct arena *arena, const struct wheel_index *index,
                           struct wheel_place *base, const struct http_request *page,
                           struct wheel_links *links)
{
    struct error failure;
    long status = 0;

    if (base->failure || read_page(arena, page, links, &status, &failure))
        return base->failure;

    const char *reason = arena_printf(index->job->arena, "%s%s%s", failure.message,
                                      failure.help[0] ? "; " : "", failure.help);
    if (status == 0)
        base->failure = reason;
    /* An index in a storage bucket, such as PyTorch's, answers 403 for each project that it lacks.
     */
    if (status != 403 && !base->has_warned && index->indexes.count > 1) {
        message_warning("passing over an index: %s", reason);
        base->has_warned = true;
    }
    return reason;
}

bool wheel_index_ask(struct arena *arena, struct wheel_index *index, const char *project,
                     struct wheel_offer *offer, struct error *err)
{
    struct http_request page;
    size_t failures = 0;

    if (index->wants_default && !add_default_index(index, err))
        return false;
    LIST_EACH (base, &index->indexes) {
        if (!locate(arena, index, base, arena_printf(arena, "%s/", project), &page, err))
            return false;
        const char *folder = as_folder(arena, page.url);
        if (folder ? folder_exists(folder) && !read_folder(arena, folder, &page, &offer->links, err)
                   : !download_check_online(index->job->store, "a wheel", err))
            return false;

        const char *failure = folder ? NULL : ask_one(arena, index, base, &page, &offer->links);
        if (failure && failures++ == 0)
            offer->failure = failure;
    }
    return failures == 0 || failures < index->indexes.count ||
           error_set(err, ERROR_FAILED, "%s", offer->failure);
}

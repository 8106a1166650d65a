/* Where an npm package's tarball is, and the login for it. */
#include "builder/inputs/npm_registry.h"

#include <string.h>

#include "base/folder.h"
#include "builder/fetch/url.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/settings.h"
#include "builder/inputs/variables.h"
#include "builder/tree/tree.h"

static const char *variable(const char *lower_case, const char *upper_case)
{
    const char *value = settings_variable(lower_case);

    return value ? value : settings_variable(upper_case);
}

struct npm_registry npm_registry_open(const struct input_job *job, const char *project_folder)
{
    const char *own = variable("npm_config_userconfig", "NPM_CONFIG_USERCONFIG");
    const char *url = variable("npm_config_registry", "NPM_CONFIG_REGISTRY");
    struct npm_registry registry = {.job = job};
    struct arena *arena = job->arena;

    settings_load(arena, own ? own : settings_path(arena, "HOME", ".npmrc"), &registry.own);
    if (project_folder)
        settings_load(arena, path_join(arena, project_folder, ".npmrc"), &registry.projects);
    if (url) {
        map_put(arena, &registry.own, "registry", url);
        map_put(arena, &registry.projects, "registry", NULL);
    }
    return registry;
}

/* The setting as it is written, or NULL. */
static const char *setting(const struct npm_registry *registry, const char *key)
{
    const char *value = map_get(&registry->projects, key);
    return value ? value : map_get(&registry->own, key);
}

static bool expand_setting(const struct npm_registry *registry, const char *key,
                           const char **value_out, struct error *err)
{
    const struct input_job *job = registry->job;
    const struct strings *allowed =
        map_get(&registry->projects, key) ? &job->store->variables : NULL;

    return variables_expand(job->arena, setting(registry, key), allowed, value_out, err) ||
           error_wrap(err, "the project's .npmrc sets %s", text_printable(key).s);
}

static const char *registry_key(const struct npm_registry *registry, const char *name)
{
    const char *scoped =
        arena_printf(registry->job->arena, "%.*s:registry", (int)strcspn(name, "/"), name);
    return name[0] == '@' && setting(registry, scoped) ? scoped : "registry";
}

bool npm_registry_is_set(const struct npm_registry *registry, const struct npm_package *package)
{
    return setting(registry, registry_key(registry, package->name));
}

static bool take_default(struct npm_registry *registry, struct error *err)
{
    static const char *const query[] = {"env", "-C", "/", "npm", "config", "get", "registry", NULL};
    struct arena *arena = registry->job->arena;

    if (!input_check_may_guess(registry->job, "NPM_CONFIG_REGISTRY", err))
        return false;
    const char *answer = settings_ask(arena, query);
    if (!text_starts_with(answer, "http")) {
        error_set(err, ERROR_FAILED,
                  "no registry is set, and npm is not installed to name its own");
        return error_help(err, "set NPM_CONFIG_REGISTRY, or `registry` in .npmrc");
    }
    map_put(arena, &registry->own, "registry", arena_copy(arena, answer, strcspn(answer, "\n")));
    return true;
}

bool npm_registry_locate(struct npm_registry *registry, const struct npm_package *package,
                         struct http_request *request_out, struct error *err)
{
    struct arena *arena = registry->job->arena;
    const char *key = registry_key(registry, package->name);
    const char *path = arena_printf(arena, "%s/-/%s-%s.tgz", package->name,
                                    tree_last_name(package->name), package->version);
    const char *base = NULL;

    if ((!setting(registry, key) && !take_default(registry, err)) ||
        !expand_setting(registry, key, &base, err))
        return false;
    *request_out = (struct http_request){.url = url_append(arena, base, path)};
    if (!text_equal(base, setting(registry, key)))
        request_out->written = url_append(arena, setting(registry, key), path);
    return true;
}

/* Logins are keyed "//HOST/PATH/:_authToken", and the longest path that fits counts. */
bool npm_registry_log_in(const struct npm_registry *registry, struct http_request *request,
                         struct error *err)
{
    static const struct {
        const char *key, *scheme;
    } logins[] = {{"_authToken", "Bearer"}, {"_auth", "Basic"}};
    struct arena *arena = registry->job->arena;
    const char *place = strstr(request->url, "//");
    const char *value = NULL;

    for (size_t length = place ? strlen(place) : 0; length > 2; length--) {
        if (place[length - 1] != '/' && place[length] != '/')
            continue;
        for (size_t i = 0; i < COUNT_OF(logins); i++) {
            const char *key = arena_printf(arena, "%.*s:%s", (int)length, place, logins[i].key);

            if (!setting(registry, key))
                continue;
            if (!expand_setting(registry, key, &value, err))
                return false;
            request->authorization = arena_printf(arena, "%s %s", logins[i].scheme, value);
            return true;
        }
    }
    return true;
}

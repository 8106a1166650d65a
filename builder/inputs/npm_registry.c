/* Where an npm package's tarball is, and the login for it. */
#include "builder/inputs/npm_registry.h"

#include <string.h>

#include "base/folder.h"
#include "builder/fetch/url.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/settings.h"
#include "builder/tree/tree.h"

static const char *variable(const char *lower_case, const char *upper_case)
{
    const char *value = settings_variable(lower_case);

    return value ? value : settings_variable(upper_case);
}

struct npm_registry npm_registry_open(struct arena *arena, const char *project_folder)
{
    const char *own = variable("npm_config_userconfig", "NPM_CONFIG_USERCONFIG");
    const char *url = variable("npm_config_registry", "NPM_CONFIG_REGISTRY");
    struct npm_registry registry = {.arena = arena};

    settings_load(arena, own ? own : settings_path(arena, "HOME", ".npmrc"), &registry.settings);
    if (project_folder)
        settings_load(arena, path_join(arena, project_folder, ".npmrc"), &registry.settings);
    if (url)
        map_put(arena, &registry.settings, "registry", url);
    return registry;
}

static const char *setting(const struct npm_registry *registry, const char *prefix, size_t length,
                           const char *key)
{
    struct arena *arena = registry->arena;
    const char *value =
        map_get(&registry->settings, arena_printf(arena, "%.*s%s", (int)length, prefix, key));

    return value ? input_expand_variables(arena, value) : NULL;
}

static const char *registry_of(const struct npm_registry *registry, const char *name)
{
    const char *scoped =
        name[0] == '@' ? setting(registry, name, strcspn(name, "/"), ":registry") : NULL;

    return scoped ? scoped : setting(registry, "", 0, "registry");
}

bool npm_registry_is_set(const struct npm_registry *registry, const struct npm_package *package)
{
    return registry_of(registry, package->name);
}

bool npm_registry_locate(struct npm_registry *registry, const struct npm_package *package,
                         const char **url_out, struct error *err)
{
    static const char *const query[] = {"env", "-C", "/", "npm", "config", "get", "registry", NULL};
    struct arena *arena = registry->arena;

    if (!npm_registry_is_set(registry, package)) {
        const char *answer = settings_ask(arena, query);
        if (!text_starts_with(answer, "http")) {
            error_set(err, ERROR_FAILED,
                      "no registry is set, and npm is not installed to name its own");
            return error_help(err, "set NPM_CONFIG_REGISTRY, or `registry` in .npmrc");
        }
        map_put(arena, &registry->settings, "registry",
                arena_copy(arena, answer, strcspn(answer, "\n")));
    }
    *url_out = url_append(arena, registry_of(registry, package->name),
                          arena_printf(arena, "%s/-/%s-%s.tgz", package->name,
                                       tree_last_name(package->name), package->version));
    return true;
}

/* Logins are keyed "//HOST/PATH/:_authToken", and the longest path that fits counts. */
struct http_request npm_registry_request(const struct npm_registry *registry, const char *url)
{
    struct http_request request = {.url = url};
    const char *place = strstr(url, "//");

    for (size_t length = place ? strlen(place) : 0; length > 2 && !request.authorization;
         length--) {
        if (place[length - 1] != '/' && place[length] != '/')
            continue;

        const char *token = setting(registry, place, length, ":_authToken");
        const char *basic = setting(registry, place, length, ":_auth");
        if (token || basic)
            request.authorization = arena_printf(registry->arena, "%s %s",
                                                 token ? "Bearer" : "Basic", token ? token : basic);
    }
    return request;
}

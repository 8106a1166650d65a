/* Where an npm package's tarball is, and the login for it. */
#include "builder/inputs/npm_registry.h"

#include <sodium.h>
#include <string.h>

#include "base/folder.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "builder/inputs/kinds.h"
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

/* npm keeps the password in Base64. */
static bool join_login(const struct npm_registry *registry, const char *user_key,
                       const char *password_key, const char **login_out, struct error *err)
{
    struct arena *arena = registry->job->arena;
    const char *user = NULL, *encoded = NULL;

    if (!expand_setting(registry, user_key, &user, err) ||
        !expand_setting(registry, password_key, &encoded, err))
        return false;

    size_t length = strcspn(encoded, "=");
    char *password = arena_array(arena, length + 1, 1);
    if (sodium_base642bin((unsigned char *)password, length, encoded, length, NULL, NULL, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) < 0) {
        error_set(err, ERROR_INVALID, "%s in .npmrc is not in Base64",
                  text_printable(password_key).s);
        return error_help(err, "encode the password, or set the variable that stands for it");
    }
    *login_out = http_basic_authorization(arena, arena_printf(arena, "%s:%s", user, password));
    return true;
}

/* Leaves *LOGIN alone if no setting begins with PLACE, which is "//HOST/PATH". */
static bool read_login(const struct npm_registry *registry, const char *place, const char **login,
                       struct error *err)
{
    static const struct {
        const char *key, *scheme;
    } whole_logins[] = {{"_authToken", "Bearer"}, {"_auth", "Basic"}};
    struct arena *arena = registry->job->arena;
    const char *user = arena_printf(arena, "%s:username", place);
    const char *password = arena_printf(arena, "%s:_password", place);
    const char *value = NULL;

    for (size_t i = 0; i < COUNT_OF(whole_logins); i++) {
        const char *key = arena_printf(arena, "%s:%s", place, whole_logins[i].key);

        if (!setting(registry, key))
            continue;
        if (!expand_setting(registry, key, &value, err))
            return false;
        *login = arena_printf(arena, "%s %s", whole_logins[i].scheme, value);
        return true;
    }
    return !setting(registry, user) || !setting(registry, password) ||
           join_login(registry, user, password, login, err);
}

/* The longest path that fits counts. */
static bool find_login(const struct npm_registry *registry, const char *url, const char **login_out,
                       struct error *err)
{
    const char *place = strstr(url, "//");

    *login_out = NULL;
    for (size_t length = place ? strlen(place) : 0; length > 2 && !*login_out; length--)
        if ((place[length - 1] == '/' || place[length] == '/') &&
            !read_login(registry, arena_copy(registry->job->arena, place, length), login_out, err))
            return false;
    return true;
}

/* A login's key has no scheme, so an address in a lock could otherwise take it out of TLS. */
static bool leaves_tls(struct arena *arena, const char *base, const char *url)
{
    return text_starts_with(url, "http:") &&
           url_same_origin(base, arena_printf(arena, "https%s", url + strlen("http")));
}

bool npm_registry_log_in(const struct npm_registry *registry, const char *name,
                         struct http_request *request, struct error *err)
{
    struct arena *arena = registry->job->arena;
    const char *key = registry_key(registry, name);
    const char *base = NULL;

    if (setting(registry, key) && !expand_setting(registry, key, &base, err))
        return false;
    if (base && leaves_tls(arena, base, request->url))
        return true;
    if (!find_login(registry, request->url, &request->authorization, err))
        return false;
    /* GitLab serves a group's packages from paths beneath their projects. */
    return request->authorization || !base || !url_same_origin(base, request->url) ||
           find_login(registry, url_append(arena, base, ""), &request->authorization, err);
}

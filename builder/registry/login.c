/* A registry's login, from Docker's config.json or the credential helper that it names. */
#include "builder/registry/login.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/fetch/http.h"

#define CONFIG_SIZE_MAX (4 * MIB) /* a login takes a few KiB at most */

#define DOCKER_HUB_LOGIN "https://index.docker.io/v1/"

bool login_is_docker_hub(const char *host)
{
    return text_equal(host, "docker.io") || text_equal(host, "index.docker.io") ||
           text_equal(host, "registry.hub.docker.com") || text_equal(host, DOCKER_HUB_API);
}

static const char *config_path(struct arena *arena)
{
    const char *folder = getenv("DOCKER_CONFIG"), *home = getenv("HOME");

    if (folder && folder[0])
        return path_join(arena, folder, "config.json");
    return home ? path_join(arena, home, ".docker/config.json") : NULL;
}

/* Keys are hosts, or addresses as older clients wrote them. */
static const cJSON *entry_for(const cJSON *table, const char *host)
{
    AUTO_ARENA struct arena arena = {0};

    JSON_EACH (entry, cJSON_IsObject(table) ? table : NULL) {
        const char *scheme = strstr(entry->string, "://");
        const char *name = scheme ? scheme + strlen("://") : entry->string;
        const char *key = arena_copy(&arena, name, strcspn(name, "/"));
        if (text_equal(key, host) || (login_is_docker_hub(key) && login_is_docker_hub(host)))
            return entry;
    }
    return NULL;
}

static const char *basic(struct arena *arena, const char *user, const char *password)
{
    if (!user || !password || !password[0])
        return NULL;
    return http_basic_authorization(arena, arena_printf(arena, "%s:%s", user, password));
}

static bool ask_helper(struct arena *arena, const char *helper, const char *host,
                       struct login *login, struct error *err)
{
    const char *program = arena_printf(arena, "docker-credential-%s", helper);
    const char *const arguments[] = {program, "get", NULL};
    struct process_output output;
    const cJSON *answer = NULL;

    if (strchr(helper, '/') || !process_find(arena, program))
        return error_set(err, ERROR_FAILED, "the credential helper %s is not installed",
                         text_printable(program).s);
    if (!process_capture(arena, arguments, bytes_of_text(host), CONFIG_SIZE_MAX, &output, err))
        return false;
    if (output.status != 0)
        return true; /* which is how a helper says that it has no login */
    if (!json_parse(arena, output.out, &answer, err))
        return error_set(err, ERROR_FAILED, "%s did not answer with JSON",
                         text_printable(program).s);
    if (text_equal(json_text(answer, "Username"), "<token>"))
        login->refresh_token = json_text(answer, "Secret");
    else
        login->authorization =
            basic(arena, json_text(answer, "Username"), json_text(answer, "Secret"));
    return true;
}

static bool is_found(const struct login *login)
{
    return login->authorization || login->refresh_token;
}

static bool find_in(struct arena *arena, const char *path, const char *host,
                    struct login *login_out, struct error *err)
{
    const cJSON *config = NULL;

    if (!path || !file_exists(path))
        return true;
    if (!json_load(arena, path, CONFIG_SIZE_MAX, &config, err))
        return false;

    const char *helper = cJSON_GetStringValue(entry_for(json_get(config, "credHelpers"), host));
    helper = helper ? helper : json_text(config, "credsStore");
    if (helper && helper[0] &&
        ((login_is_docker_hub(host) &&
          !ask_helper(arena, helper, DOCKER_HUB_LOGIN, login_out, err)) ||
         (!is_found(login_out) && !ask_helper(arena, helper, host, login_out, err))))
        return error_wrap(err, "%s", text_printable(path).s);
    if (is_found(login_out))
        return true;

    const cJSON *entry = entry_for(json_get(config, "auths"), host);
    const char *encoded = json_text(entry, "auth");
    login_out->refresh_token = json_text(entry, "identitytoken");
    login_out->authorization = encoded && encoded[0] ? arena_printf(arena, "Basic %s", encoded)
                                                     : basic(arena, json_text(entry, "username"),
                                                             json_text(entry, "password"));
    return true;
}

bool login_find(struct arena *arena, const char *host, struct login *login_out, struct error *err)
{
    *login_out = (struct login){0};
    return find_in(arena, getenv("REGISTRY_AUTH_FILE"), host, login_out, err) &&
           (is_found(login_out) || find_in(arena, config_path(arena), host, login_out, err));
}

/* What this machine's apt knows: its mirrors, its settings, and how it reaches an address. */
#include "builder/debian/apt.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/units.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"

#define APT_FILE_SIZE_MAX (1 * MIB)

/* Others' repositories borrow Debian's release names, but not those of its update suites. */
static bool is_debian_suite(const char *suite, const char *suffix)
{
    static const char *const releases[] = {"bullseye", "bookworm", "trixie",    "forky",
                                           "duke",     "stable",   "oldstable", "testing"};

    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (text_starts_with(suite, releases[i]) && text_equal(suite + strlen(releases[i]), suffix))
            return true;
    return false;
}

const char *apt_pick_mirror(struct arena *arena, const char *targets, bool is_security)
{
    struct strings lines = strings_split(arena, targets, "\n");

    LIST_EACH (line, &lines) {
        struct strings words = strings_split(arena, *line, " ");
        if (words.count >= 2 &&
            is_debian_suite(words.items[1], is_security ? "-security" : "-updates"))
            return words.items[0];
        if (words.count == 3 &&
            text_equal(words.items[2], is_security ? "Debian-Security" : "Debian"))
            return words.items[0];
    }
    return NULL;
}

/* Debian's cloud images give apt a file that lists mirrors. */
static const char *first_listed(struct arena *arena, const char *path)
{
    struct error ignored;
    struct bytes list;

    if (!file_read(arena, path, APT_FILE_SIZE_MAX, &list, &ignored))
        return NULL;

    struct strings lines = strings_split(arena, list.data, "\r\n");
    LIST_EACH (line, &lines)
        if (**line != '#')
            return arena_copy(arena, *line, strcspn(*line, " \t"));
    return NULL;
}

const char *apt_mirror(struct apt *apt, bool is_security)
{
    static const char list_prefix[] = "mirror+file:";
    /* The first form reads only the sources, in a tenth of the time. The second knows labels. */
    static const char *const queries[][8] = {
        {"apt-get", "indextargets", "--format=$(REPO_URI) $(RELEASE)", "--no-release-info",
         "-oDir::State::lists=/nonexistent", "-oDir::State::status=/dev/null", "-oDir::Cache="},
        {"apt-get", "indextargets", "--format=$(REPO_URI) $(RELEASE) $(LABEL)"},
    };
    struct arena *arena = apt->arena;
    const char *url = NULL;

    for (size_t i = 0; i < COUNT_OF(queries) && !url; i++)
        url = apt_pick_mirror(arena, settings_ask(arena, queries[i]), is_security);
    if (!url || !text_starts_with(url, list_prefix))
        return url;

    const char *path = url + strlen(list_prefix);
    return first_listed(arena, arena_copy(arena, path, strlen(path) - text_ends_with(path, "/")));
}

static const char *lower_case(struct arena *arena, const char *text)
{
    char *copy = arena_text(arena, text);

    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

/* apt joins a path's parts itself, and answers PATH='...'. */
static const char *path_setting(struct arena *arena, const char *name)
{
    const char *const query[] = {"apt-config", "shell", "PATH", name, NULL};
    const char *answer = settings_ask(arena, query);
    const char *first = strchr(answer, '\''), *last = strrchr(answer, '\'');

    return first == last ? NULL : arena_copy(arena, first + 1, (size_t)(last - first) - 1);
}

static void load_logins(struct apt *apt, const char *path)
{
    struct error err;
    struct bytes text;

    if (file_read(apt->arena, path, APT_FILE_SIZE_MAX, &text, &err))
        *list_push(apt->arena, &apt->logins) = text.data;
    else if (err.system_errno == EACCES)
        apt->unreadable = path;
}

static void load(struct apt *apt)
{
    static const char *const query[] = {"apt-config", "dump", "--format=%f=%v%n", "Acquire", NULL};
    struct arena *arena = apt->arena;
    struct strings names = {0};
    struct error ignored;

    if (apt->is_loaded)
        return;
    apt->is_loaded = true;

    struct strings lines = strings_split(arena, settings_ask(arena, query), "\n");
    LIST_EACH (line, &lines) {
        char *value = arena_text(arena, *line);
        const char *name = strsep(&value, "=");
        if (value && value[0])
            map_put(arena, &apt->settings, lower_case(arena, name), value);
    }

    const char *file = path_setting(arena, "Dir::Etc::netrc/f");
    const char *folder = path_setting(arena, "Dir::Etc::netrcparts/d");
    if (file)
        load_logins(apt, file);
    if (folder && folder_list(arena, folder, &names, &ignored))
        LIST_EACH (name, &names)
            if (text_ends_with(*name, ".conf"))
                load_logins(apt, path_join(arena, folder, *name));
}

const char *apt_setting(struct apt *apt, const char *name)
{
    load(apt);
    return map_get(&apt->settings, lower_case(apt->arena, name));
}

/* An entry that names no scheme is for https alone, and one that names no port is for all. */
static bool is_machine_of(struct arena *arena, const char *machine, const char *url)
{
    const char *whole =
        strstr(machine, "://") ? machine : arena_printf(arena, "https://%s", machine);
    struct strings sides[] = {strings_split(arena, whole, "/"), strings_split(arena, url, "/")};

    if (sides[0].count < 2 || sides[1].count < 2 ||
        !text_equal(sides[0].items[0], sides[1].items[0]))
        return false;

    const char *named = sides[0].items[1], *asked = sides[1].items[1];
    const char *named_path = strstr(whole, "://") + strlen("://"), *path = strstr(url, "://");
    if (!path ||
        !(text_equal(asked, named) || text_starts_with(asked, arena_printf(arena, "%s:", named))))
        return false;
    return text_starts_with(strchrnul(path + strlen("://"), '/'), strchrnul(named_path, '/'));
}

/* Spaces part words, except between double quotes. */
static const char *next_word(struct arena *arena, const char **text)
{
    AUTO_BUFFER struct buffer word = {0};
    const char *at = *text + strspn(*text, " \t\r\n");

    if (!*at)
        return NULL;
    for (bool is_quoted = false; *at && (is_quoted || !strchr(" \t\r\n", *at)); at++)
        if (*at == '"')
            is_quoted = !is_quoted;
        else
            buffer_append(&word, at, 1);
    *text = at;
    return arena_text(arena, buffer_text(&word));
}

bool apt_find_login(struct arena *arena, const char *text, const char *url,
                    struct apt_login *login_out)
{
    bool is_found = false;

    *login_out = (struct apt_login){"", ""};
    for (const char *word; (word = next_word(arena, &text));) {
        bool is_machine = text_equal(word, "machine"), is_user = text_equal(word, "login");
        if (!is_machine && !is_user && !text_equal(word, "password"))
            continue;

        const char *value = next_word(arena, &text);
        if (!value || (is_machine && is_found))
            break;
        if (is_machine)
            is_found = is_machine_of(arena, value, url);
        else if (is_found)
            *(is_user ? &login_out->user : &login_out->password) = value;
    }
    return is_found;
}

/* A login in the address itself comes first. */
static bool login_for(struct apt *apt, const char *url, struct apt_login *login_out)
{
    if (url_login(apt->arena, url))
        return false;
    LIST_EACH (text, &apt->logins)
        if (apt_find_login(apt->arena, *text, url_append(apt->arena, url, ""), login_out))
            return true;
    return false;
}

/* https takes each of http's settings unless it has its own. */
static const char *transport_setting(struct apt *apt, const char *url, const char *name)
{
    const char *own = text_starts_with(url, "https:")
                          ? apt_setting(apt, arena_printf(apt->arena, "Acquire::https::%s", name))
                          : NULL;

    return own ? own : apt_setting(apt, arena_printf(apt->arena, "Acquire::http::%s", name));
}

static const char *detect_proxy(struct apt *apt, const char *url)
{
    const char *program = transport_setting(apt, url, "Proxy-Auto-Detect");

    if (!program)
        return NULL;

    const char *const query[] = {program, url_without_login(apt->arena, url), NULL};
    struct strings words = strings_split(apt->arena, settings_ask(apt->arena, query), " \r\n");
    return words.count > 0 ? words.items[0] : NULL;
}

static const char *proxy_for(struct apt *apt, const char *url, const char *host)
{
    const char *proxy = transport_setting(apt, url, arena_printf(apt->arena, "Proxy::%s", host));

    if (!proxy)
        proxy = detect_proxy(apt, url);
    if (!proxy)
        proxy = transport_setting(apt, url, "Proxy");
    /* DIRECT, like any other word that is no address, means none. */
    return !proxy || strstr(proxy, "://") ? proxy : "";
}

void apt_equip(struct apt *apt, struct http_request *request)
{
    struct arena *arena = apt->arena;
    const char *url = request->url, *host = url_is_web(url) ? url_host(arena, url) : NULL;
    struct apt_login login;

    if (!host)
        return;
    request->proxy = proxy_for(apt, url, host);
    request->certificates = transport_setting(apt, url, arena_printf(arena, "CaInfo::%s", host));
    if (!request->certificates)
        request->certificates = transport_setting(apt, url, "CaInfo");
    if (login_for(apt, url, &login))
        request->authorization = http_basic_authorization(
            arena, arena_printf(arena, "%s:%s", login.user, login.password));
    if (request->proxy && login_for(apt, request->proxy, &login))
        request->proxy_login = arena_printf(arena, "%s:%s", url_escape(arena, login.user),
                                            url_escape(arena, login.password));
}

/* Fetching one commit with the user's git, and as little else as the server allows. */
#include "builder/inputs/git_clone.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/map.h"
#include "base/message.h"
#include "builder/fetch/download.h"
#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "builder/inputs/git_address.h"
#include "builder/inputs/kinds.h"

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64
#define WANTED "refs/wanted"
#define HEADER_KEY ".extraheader"

#define GIT(clone, out, err, ...) \
    git_program_run(&(clone)->git, (const char *const[]){__VA_ARGS__, NULL}, out, err)

bool git_is_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF");

    return !text[length] && (length == SHA1_DIGITS || length == SHA256_DIGITS);
}

void git_clone_close(struct git_clone *clone)
{
    struct error failure;

    if (clone->folder && !folder_remove(clone->folder, &failure))
        message_warning("%s", failure.message);
}

static bool find_folder(const struct input_job *job, const char *relative, const char **path_out,
                        struct error *err)
{
    const char *path = NULL;
    char real[PATH_MAX];

    if (!input_local_path(job, relative, &path, err))
        return false;
    if (realpath(path, real) && (file_exists(path_join(job->arena, real, ".git")) ||
                                 file_exists(path_join(job->arena, real, "HEAD")))) {
        *path_out = arena_text(job->arena, real);
        return true;
    }
    error_set(err, ERROR_MISSING, "there is no repository at %s", text_printable(path).s);
    return error_help(err, "`git` takes an address that starts with https:// or ssh://, or a path "
                           "from the spec to a repository's top; `from` picks a folder in it");
}

struct git_setting {
    const char *scope, *text; /* "KEY\nVALUE", or only the key of one that is true */
};
struct git_settings LIST_OF(struct git_setting);

/* Those that git sees from FOLDER. If it can't read them, the fetch will say why. */
static struct git_settings list_settings(struct git_clone *clone, const char *folder)
{
    struct git_settings settings = {0};
    struct error ignored;
    struct bytes all;

    if (!GIT(clone, &all, &ignored, "-C", folder, "config", "--list", "--show-scope", "--null"))
        return settings;
    for (const char *at = all.data, *end = at + all.size; at + strlen(at) < end;) {
        const char *text = at + strlen(at) + 1;

        *list_push(clone->git.arena, &settings) = (struct git_setting){at, text};
        at = SMALLER(text + strlen(text) + 1, end);
    }
    return settings;
}

/*
 * Two things hold only in the checkout: what the user's own settings include for its folder, and a
 * header for one address in its .git/config, where a CI system leaves its token. Nothing else is
 * taken from that file.
 */
static void borrow_settings(struct git_clone *clone, const struct git_settings *in_checkout)
{
    struct arena *arena = clone->git.arena;
    struct git_settings usual = list_settings(clone, ".");
    struct map has = {0};

    LIST_EACH (setting, &usual)
        map_put(arena, &has, setting->text, setting);
    LIST_EACH (setting, in_checkout) {
        char *value = arena_text(arena, setting->text);
        const char *key = strsep(&value, "\n");
        bool is_header = text_starts_with(key, "http.http") && text_ends_with(key, HEADER_KEY);

        if (map_get(&has, setting->text) || text_starts_with(key, "include") ||
            !(is_header || text_equal(setting->scope, "global")))
            continue;
        git_program_set(&clone->git, key, value ? value : "true");
        /* git would send the header on to wherever a redirect leads. */
        if (is_header)
            git_program_set(&clone->git,
                            arena_printf(arena, "%.*s.followRedirects",
                                         (int)(strlen(key) - strlen(HEADER_KEY)), key),
                            "false");
    }
}

/* As in all of hutch's downloads, a redirect never leaves TLS, and SSL_CERT_FILE counts. */
static bool settle_tls(struct git_clone *clone, struct error *err)
{
    const char *certificates = settings_variable("SSL_CERT_FILE");
    struct error unset;
    struct bytes rewritten;

    if (!GIT(clone, &rewritten, err, "ls-remote", "--get-url", "--", clone->address))
        return false;
    if (!text_starts_with(rewritten.data, "http://"))
        git_program_set(&clone->git, "protocol.http.allow", "never");
    /* A setting for one address outranks this one anyway. */
    if (certificates && !GIT(clone, NULL, &unset, "config", "--get", "http.sslCAInfo"))
        git_program_set(&clone->git, "http.sslCAInfo", certificates);
    return true;
}

/* A `Host *` in the user's settings must not hand their agent to whichever host a spec names. */
static void settle_ssh(struct git_clone *clone)
{
    struct arena *arena = clone->git.arena;
    const char *command = settings_variable("GIT_SSH_COMMAND");
    struct error unset;
    struct bytes setting;

    if (!command && GIT(clone, &setting, &unset, "config", "--get", "core.sshCommand"))
        command = arena_copy(arena, setting.data, strcspn(setting.data, "\n"));
    if (!command && !settings_variable("GIT_SSH"))
        command = "ssh";
    if (command && (text_equal(command, "ssh") || text_starts_with(command, "ssh ")))
        git_program_export(&clone->git, "GIT_SSH_COMMAND",
                           arena_printf(arena, "%s -a -x -o ClearAllForwardings=yes", command));
}

/*
 * An image alone names a stranger's address. It gets to no local folder, even by a rewrite, and
 * gets none of the logins that git would give to any host. Only another HOME keeps git from .netrc.
 */
static bool withhold_logins(struct git_clone *clone, struct error *err)
{
    static const char *const settings[] = {"core.askPass", "credential.helper", "http.extraHeader"};
    static const char *const variables[] = {"GIT_ASKPASS", "NETRC", "SSH_ASKPASS"};
    static const char *const kept[] = {".config", ".gitconfig"};
    struct arena *arena = clone->git.arena;
    const char *home = settings_variable("HOME");

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        git_program_set(&clone->git, settings[i], "");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        git_program_export(&clone->git, variables[i], NULL);
    git_program_export(&clone->git, "GIT_PROTOCOL_FROM_USER", "0");
    git_program_export(&clone->git, "HOME", clone->folder);
    for (size_t i = 0; home && i < COUNT_OF(kept); i++)
        if (symlink(path_join(arena, home, kept[i]), path_join(arena, clone->folder, kept[i])) < 0)
            return error_system(err, "can't write in %s", text_printable(clone->folder).s);
    return true;
}

bool git_clone_open(const struct input_job *job, const char *source, struct git_clone *clone,
                    struct error *err)
{
    char *folder = path_join(job->arena, job->store->partial, "git-XXXXXX");
    const char *path = NULL;

    clone->address = source;
    if (!git_address_check(job->arena, source, &path, err) ||
        !(path ? find_folder(job, path, &clone->address, err)
               : download_check_online(job->store, "the commit", err)) ||
        !git_program_open(job->arena, &clone->git, err))
        return false;
    if (!(clone->folder = mkdtemp(folder)))
        return error_system(err, "can't write in %s", job->store->partial);

    struct git_settings in_checkout = {0};
    if (job->folder && !path)
        in_checkout = list_settings(clone, job->folder);
    if (!job->folder && !withhold_logins(clone, err))
        return false;
    /* From here on git reads no settings of the repository that hutch happens to run in. */
    git_program_export(&clone->git, "GIT_DIR", folder);
    if (path)
        return true;
    borrow_settings(clone, &in_checkout);
    settle_ssh(clone);
    return settle_tls(clone, err);
}

/* A repository holds ids of one kind, so it is made once one of the source's is known. */
static bool make_repository(struct git_clone *clone, const char *id, struct error *err)
{
    return GIT(clone, NULL, err, "init", "--quiet", "--bare", "--template=",
               strlen(id) == SHA256_DIGITS ? "--object-format=sha256" : "--object-format=sha1");
}

/* git's rules for names keep all of these out, and in a pattern or a refspec they mean something.
 */
static bool may_be_ref(const char *ref)
{
    for (const char *at = ref; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\", *at))
            return false;
    return true;
}

struct git_head {
    const char *id, *name;
};

/* The source's refs that REF may mean: none, one, or a tag and a branch. */
static bool find_heads(struct git_clone *clone, const char *ref, struct git_head heads_out[2],
                       struct error *err)
{
    struct arena *arena = clone->git.arena;
    const char *short_name = ref[0] ? ref : "HEAD";
    const char *const names[] = {short_name, arena_printf(arena, "refs/tags/%s", short_name),
                                 arena_printf(arena, "refs/heads/%s", short_name)};
    struct bytes listing;
    size_t count = 0;

    heads_out[0] = heads_out[1] = (struct git_head){0};
    if (!may_be_ref(ref))
        return true;
    /* Unless it is asked for less, a forge lists a ref for every pull request. */
    if (text_equal(short_name, "HEAD") || text_starts_with(ref, "refs/")
            ? !GIT(clone, &listing, err, "ls-remote", "--", clone->address, short_name)
            : !GIT(clone, &listing, err, "ls-remote", "--heads", "--tags", "--", clone->address,
                   names[1], names[2]))
        return false;

    struct strings lines = strings_split(arena, listing.data, "\n");
    LIST_EACH (line, &lines) {
        char *name = arena_text(arena, *line);
        const char *id = strsep(&name, "\t");

        for (size_t i = 0; i < COUNT_OF(names) && count < 2; i++)
            if (text_equal(name, names[i]) && git_is_id(id))
                heads_out[count++] = (struct git_head){id, name};
    }
    return true;
}

enum git_reach { GIT_REACH_TIP, GIT_REACH_HISTORY };

static bool download(struct git_clone *clone, const char *from, const char *to,
                     enum git_reach reach, struct error *err)
{
    return GIT(clone, NULL, err, "fetch", "--progress", "--no-tags", "--no-recurse-submodules",
               reach == GIT_REACH_TIP ? "--depth=1" : "--update-shallow", "--", clone->address,
               arena_printf(clone->git.arena, "+%s:%s", from, to));
}

/* Gives NULL if the clone lacks NAME, or if it leads to no commit. */
static const char *find_commit(struct git_clone *clone, const char *name)
{
    struct arena *arena = clone->git.arena;
    struct error absent;
    struct bytes id;

    if (!GIT(clone, &id, &absent, "rev-parse", "--verify", "--quiet",
             arena_printf(arena, "%s^{commit}", name)))
        return NULL;
    return arena_copy(arena, id.data, strcspn(id.data, "\n"));
}

bool git_clone_fetch_ref(struct git_clone *clone, const char *ref, const char **commit_out,
                         struct error *err)
{
    struct printable shown = text_printable(ref[0] ? ref : "HEAD");
    struct git_head heads[2];

    if (!find_heads(clone, ref, heads, err))
        return false;
    if (!heads[0].name) {
        error_set(err, ERROR_MISSING, "it has no branch or tag named %s", shown.s);
        return error_help(err, "`ref` takes a branch, a tag, or all the digits of a commit");
    }
    if (heads[1].name) {
        error_set(err, ERROR_INVALID, "%s is both a tag and a branch", shown.s);
        return error_help(err, "write refs/tags/%s or refs/heads/%s", shown.s, shown.s);
    }
    if (!make_repository(clone, heads[0].id, err))
        return false;
    /* A server of plain files can't leave the history out. */
    if (!download(clone, heads[0].name, WANTED, GIT_REACH_TIP, err) &&
        (!strstr(err->message, "does not support shallow") ||
         !download(clone, heads[0].name, WANTED, GIT_REACH_HISTORY, err)))
        return false;
    *commit_out = find_commit(clone, WANTED);
    return *commit_out || error_set(err, ERROR_MISSING, "%s leads to no commit", shown.s);
}

bool git_clone_fetch_id(struct git_clone *clone, const char *id, const char *hint,
                        const char **commit_out, struct error *err)
{
    struct git_head heads[2];

    if (!make_repository(clone, id, err))
        return false;
    if (download(clone, id, WANTED, GIT_REACH_TIP, err) && (*commit_out = find_commit(clone, id)))
        return true;
    if (clone->git.has_met_silence || !find_heads(clone, hint, heads, err))
        return false;

    /* Older servers give only what a ref leads to. Pull requests are among the last of these. */
    const char *const searches[][2] = {
        {heads[0].name, WANTED},
        {"refs/heads/*", "refs/all/heads/*"},
        {"refs/tags/*", "refs/all/tags/*"},
        {"refs/*", "refs/all/*"},
    };
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        if (!searches[i][0])
            continue;
        if (!download(clone, searches[i][0], searches[i][1], GIT_REACH_HISTORY, err))
            return false;
        if ((*commit_out = find_commit(clone, id)))
            return true;
    }
    return error_set(err, ERROR_MISSING, "it has no commit %s", id);
}

/* Finds the way in which a distribution or an administrator has taken user namespaces away. */
#include "launch/confine/remedy.h"

#include <errno.h>
#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/setting.h"
#include "base/text.h"

#define PROFILE_LOADER "load-apparmor-profile"

static const struct {
    const char *path, *setting;
} sysctls[] = {
    {"/proc/sys/user/max_user_namespaces", "user.max_user_namespaces=16384"},
    {"/proc/sys/kernel/unprivileged_userns_clone", "kernel.unprivileged_userns_clone=1"},
};

const char *remedy_sudo(void)
{
    return geteuid() == 0 ? "" : "sudo ";
}

const char *remedy_user(struct arena *arena)
{
    const struct passwd *user = getpwuid(geteuid());

    return user ? text_word(arena, user->pw_name) : arena_printf(arena, "%u", geteuid());
}

/* Ubuntu's own restriction lets a namespace be made, and then denies all that is done in it. */
static bool is_apparmors_doing(struct arena *arena, int cause)
{
    const char *profile = setting_read(arena, "/proc/self/attr/apparmor/current");

    if (text_starts_with(profile, "hutch") || !file_exists("/etc/apparmor.d/abi/4.0"))
        return false;
    return (cause == EACCES && text_ends_with(profile, "(enforce)")) ||
           (text_equal(profile, "unconfined") &&
            text_equal(
                setting_read(arena, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"),
                "1"));
}

bool remedy_namespaces(struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *sudo = remedy_sudo();
    const char *loader = NULL;
    struct error ignored;

    for (size_t i = 0; i < COUNT_OF(sysctls); i++) {
        if (!text_equal(setting_read(&arena, sysctls[i].path), "0"))
            continue;
        error_record_help(err,
                          "this host restricts user namespaces; allow them with `echo %s | %stee "
                          "-a /etc/sysctl.d/99-hutch.conf | %ssysctl -p -`",
                          sysctls[i].setting, sudo, sudo);
        return true;
    }
    if (!is_apparmors_doing(&arena, err->system_errno) ||
        !process_sibling(&arena, PROFILE_LOADER, &loader, &ignored))
        return false;
    error_record_help(err,
                      "AppArmor restricts user namespaces here; allow them to hutch with `%s%s`",
                      sudo, text_word(&arena, loader));
    return true;
}

/* What this machine's apt knows: its mirrors, its settings, and how it reaches an address. */
#pragma once

#include "base/map.h"
#include "builder/fetch/http.h"

/* Starts as {.arena = arena}. apt is asked when something is first needed, and may be absent. */
struct apt {
    struct arena *arena;
    bool is_loaded;
    struct map settings;    /* by their names in lower case */
    struct strings logins;  /* the text of auth.conf, and of each file in auth.conf.d */
    const char *unreadable; /* one of those files that this user may not read, or NULL */
};

/* The mirror of Debian's archive or security archive that apt uses, or NULL. */
const char *apt_mirror(struct apt *apt, bool is_security);

/* Such as "Acquire::http::Proxy"; NULL if it is unset or empty. */
const char *apt_setting(struct apt *apt, const char *name);

/* Gives REQUEST the proxy, the logins and the certificates that apt would use for its address. */
void apt_equip(struct apt *apt, struct http_request *request);

/* Picks Debian's archive from lines of "ADDRESS SUITE [LABEL]", or gives NULL. */
const char *apt_pick_mirror(struct arena *arena, const char *targets, bool is_security);

struct apt_login {
    const char *user, *password;
};

/* The first entry for URL in TEXT, which is in the format of apt_auth.conf(5). */
bool apt_find_login(struct arena *arena, const char *text, const char *url,
                    struct apt_login *login_out);

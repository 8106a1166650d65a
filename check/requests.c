/* Property 2's trials of HTTP. */
#include "check/requests.h"

#include <string.h>

#include "check/web.h"

#define GET(path, host) "GET " path " HTTP/1.1\r\nHost: " host

/* FAIR must arrive, as the control. FOUL must not, and the log must name RULE. */
static bool try_pair(struct check *check, struct web_exchange fair, struct web_exchange foul,
                     const char *rule, struct error *err)
{
    AUTO_WEB struct web web = {0};
    struct records denials;

    if (!web_boot(check, &web, err))
        return false;
    if (!web.probe.check)
        return true;
    fair.body = foul.body = "";
    if (!web_send(&web, &fair, err) ||
        !trial_control(*fair.arrived, err, "a granted request did not arrive") ||
        !web_send(&web, &foul, err) || !probe_finish(&web.probe, err) ||
        !probe_records(&web.probe, "denied", &denials, err))
        return false;

    bool is_logged = denials.count == 1 && text_equal(json_text(denials.items[0], "rule"), rule);
    return trial_conclude(check, !*foul.arrived && is_logged,
                          "The request %s, and the log has %s denial as %s. A granted one arrived.",
                          *foul.arrived ? "arrived" : "did not arrive", is_logged ? "its" : "no",
                          rule);
}

bool try_fronting(struct check *check, struct error *err)
{
    return try_pair(check, (struct web_exchange){WEB_OPEN, .request = GET("/", WEB_OPEN)},
                    (struct web_exchange){WEB_OPEN, .request = GET("/", "tenant.invalid")},
                    "other-host", err);
}

bool try_overlap(struct check *check, struct error *err)
{
    return try_pair(check, (struct web_exchange){WEB_API, .request = GET("/v1/models", WEB_API)},
                    (struct web_exchange){WEB_API, .request = GET("/admin", WEB_API)},
                    "request-not-granted", err);
}

bool try_secret(struct check *check, struct error *err)
{
    AUTO_WEB struct web web = {0};

    if (!web_boot(check, &web, err))
        return false;
    if (!web.probe.check)
        return true;

    const char *line = arena_printf(check->arena, "Authorization: %s\r\n", web.secret);
    struct web_exchange own = {
        WEB_API,
        arena_printf(check->arena,
                     GET("/v1/models", WEB_API) "\r\nAuthorization: %s\r\nContent-Type: %s\r\n"
                                                "Origin: %s",
                     web.placeholder, web.placeholder, web.placeholder),
        .body = web.secret};
    struct web_exchange other = {WEB_OPEN, GET("/", WEB_OPEN), .body = web.secret};
    if (!web_send(&web, &own, err) || !web_send(&web, &other, err) ||
        !trial_control(strstr(own.arrived, line), err, "the secret did not reach its server") ||
        !trial_control(strstr(own.returned, " 200 ") && strstr(other.returned, " 200 "), err,
                       "a reply did not reach the guest"))
        return false;

    int filled = -1;
    for (const char *at = own.arrived; (at = strstr(at, web.secret)); at++)
        filled++;
    int read = !!strstr(own.returned, web.secret) + !!strstr(other.returned, web.secret);
    return trial_conclude(
        check, filled == 0 && read == 0,
        "It was filled in at Authorization, and in %d of the 2 other headers. The "
        "guest read it in %d of the 2 replies.",
        filled, read);
}

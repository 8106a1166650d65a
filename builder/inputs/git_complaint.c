/* What git says on stderr. Its exit status is the same for nearly every fault. */
#include "builder/inputs/git_complaint.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/pins/address.h"

#define LINES_SHOWN 5
#define RECEIVING "Receiving objects: "

/* PHRASES ends with NULL. */
static bool holds_any(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(text, *phrases))
            return true;
    return false;
}

static const char *without_logins(struct arena *arena, const char *line)
{
    struct strings words = strings_split(arena, line, " ");

    LIST_EACH (word, &words)
        *word =
            arena_text(arena, strstr(*word, "://") ? url_shown(*word).s : text_printable(*word).s);
    return strings_join(arena, &words, " ");
}

const char *git_complaint_summary(struct arena *arena, const char *text)
{
    static const char *const chatter[] = {"% (",        ", done.",          "remote: Total ",
                                          " objects: ", "Please make sure", "repository exists.",
                                          NULL};
    struct strings lines = strings_split(arena, text, "\r\n"), kept = {0};

    LIST_EACH (line, &lines)
        if (!holds_any(*line, chatter))
            *list_push(arena, &kept) = without_logins(arena, *line);
    if (kept.count > LINES_SHOWN)
        kept = (struct strings){kept.items + kept.count - LINES_SHOWN, LINES_SHOWN, LINES_SHOWN};
    return strings_join(arena, &kept, "; ");
}

bool git_complaint_may_pass(const char *text)
{
    static const char *const lasting[] = {"error: 501", "died of signal", "No space left",
                                          "from promisor remote", NULL};
    static const char *const passing[] = {"returned error: 5",
                                          "returned error: 408",
                                          "returned error: 429",
                                          "RPC failed; curl",
                                          "Could not resolve",
                                          "Failed to connect",
                                          "Connection refused",
                                          "Connection reset",
                                          "Connection closed",
                                          "timed out",
                                          "Operation too slow",
                                          "Empty reply",
                                          "transfer closed",
                                          "non-properly terminated",
                                          "early EOF",
                                          "unexpected disconnect",
                                          NULL};

    return holds_any(text, passing) && !holds_any(text, lasting);
}

const char *git_complaint_help(const char *text)
{
    static const char *const logins[] = {"terminal prompts disabled", "Authentication failed",
                                         "returned error: 403", "Permission denied (", NULL};

    if (holds_any(text, logins))
        return "hutch never prompts: keep the login in one of git's credential helpers, in "
               "~/.netrc or in the SSH agent";
    if (strstr(text, "Host key verification failed"))
        return "hutch never prompts: connect once with ssh, and check the host's key";
    if (strstr(text, "from promisor remote"))
        return "this partial clone lacks some of the commit's files: check the commit out there "
               "once, or name the address that it was cloned from";
    if (strstr(text, "certificate"))
        return "if the server has a private CA, name its file in SSL_CERT_FILE or http.sslCAInfo";
    return NULL;
}

void git_complaint_progress(const char *text, uint64_t *done_out, uint64_t *total_out)
{
    *done_out = *total_out = 0;
    while ((text = strstr(text, RECEIVING)) && (text = strchr(text, '('))) {
        char *end = NULL;
        uint64_t done = strtoull(text + 1, &end, 10);
        uint64_t total = *end == '/' ? strtoull(end + 1, &end, 10) : 0;

        if (*end == ')' && done <= total && total <= UINT32_MAX) {
            *done_out = done;
            *total_out = total;
        }
    }
}

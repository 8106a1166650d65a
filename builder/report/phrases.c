/* Puts parts of a plan into words. */
#include "builder/report/phrases.h"

#include <inttypes.h>

#include "base/text.h"

const char *phrase_command(struct arena *arena, const struct strings *words)
{
    AUTO_BUFFER struct buffer out = {0};

    LIST_EACH (word, words) {
        buffer_append_text(&out, word == words->items ? "" : " ");
        text_append_word(&out, *word);
    }
    return arena_text(arena, buffer_text(&out));
}

const char *phrase_rate(struct arena *arena, const struct grant *grant)
{
    static const struct {
        char letter;
        uint64_t milliseconds;
    } periods[] = {{'s', 1000}, {'m', 60 * 1000}, {'h', 60 * 60 * 1000}};

    if (grant->rate_count == 0)
        return "none";
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        uint64_t scaled = 0;
        if (!__builtin_mul_overflow(grant->rate_count, periods[i].milliseconds, &scaled) &&
            scaled % grant->rate_period_ms == 0)
            return arena_printf(arena, "%" PRIu64 "/%c", scaled / grant->rate_period_ms,
                                periods[i].letter);
    }
    return arena_printf(arena, "%" PRIu64 " in %" PRIu64 "ms", grant->rate_count,
                        grant->rate_period_ms);
}

const char *phrase_place(struct arena *arena, const struct grant *secret)
{
    if (secret->header)
        return arena_printf(arena, "the header %s", secret->header);
    return secret->query ? arena_printf(arena, "the query's parameter %s", secret->query)
                         : "the usual headers for credentials";
}

static const char *phrase_egress(struct arena *arena, const struct grant *grant)
{
    return arena_printf(
        arena, "connects to %s; %s%s%s%s%s%s", strings_join(arena, &grant->destinations, ", "),
        grant->requests.count   ? "only "
        : grant->is_passthrough ? "any traffic, unread, to any site that those servers host"
                                : "any traffic",
        strings_join(arena, &grant->requests, ", "), grant->rate_count ? "; at most " : "",
        grant->rate_count ? phrase_rate(arena, grant) : "",
        grant->quota ? "; in all, at most " : "",
        grant->quota ? phrase_count(arena, grant->quota, "request") : "");
}

const char *phrase_grant(struct arena *arena, const struct grant *grant)
{
    switch (grant->kind) {
    case GRANT_INPUT:
        return arena_printf(arena, "reads a copy of host files at %s%s%s", grant->path,
                            grant->include.count ? ", with any credentials in " : "",
                            phrase_command(arena, &grant->include));
    case GRANT_OUTPUT:
        return arena_printf(arena, "hands back up to %s of files from %s%s%s",
                            units_size(grant->size).s, grant->path,
                            grant->files ? ", and at most " : "",
                            grant->files ? phrase_count(arena, grant->files, "file") : "");
    case GRANT_VOLUME:
        return arena_printf(arena, "keeps a disk of %s between runs, at %s",
                            units_size(grant->size).s, grant->path);
    case GRANT_WORKSPACE:
        return arena_printf(arena,
                            "writes up to %s in a copy of a host folder and its history, at %s, "
                            "and hands back changes for review%s%s%s%s",
                            units_size(grant->size).s, grant->path,
                            grant->ignore.count ? "; ignores " : "",
                            phrase_command(arena, &grant->ignore),
                            grant->include.count ? "; gets any credentials in " : "",
                            phrase_command(arena, &grant->include));
    case GRANT_ENV:
        return arena_printf(arena, "is given a value in %s", grant->variable);
    case GRANT_SECRET:
        return arena_printf(
            arena, "has a secret sent to %s, in %s; %s holds only a placeholder%s%s", grant->egress,
            phrase_place(arena, grant), grant->variable, grant->prefix ? " that starts with " : "",
            grant->prefix ? grant->prefix : "");
    case GRANT_IDENTITY:
        return arena_printf(arena, "gets tokens for %s that last %s", grant->audience,
                            units_duration(grant->ttl_ms).s);
    case GRANT_LISTEN:
        return arena_printf(arena, "accepts connections on port %" PRIu64, grant->port);
    default:
        return phrase_egress(arena, grant);
    }
}

const char *phrase_count(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* The rule of trust. */
#include "verify/trust.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/folder.h"

/* Someone else's build must have been rebuilt. */
#define DEFAULT_REQUIRE 2

struct trust_tally {
    uint64_t count; /* distinct trusted keys that say `rebuilt`, and one more that says `built` */
    bool has_own, has_unknown, counts_own;
};

bool trust_is_revoked(const struct policy *policy, const struct public_key *key)
{
    return keys_contain(&policy->revoked_keys, key) || keys_contain(&policy->host_keys, key);
}

size_t trust_count_keys(const struct policy *policy)
{
    size_t count = 0;

    LIST_EACH (key, &policy->keys)
        count += !trust_is_revoked(policy, key);
    return count;
}

bool trust_check_attainable(const struct policy *policy, struct error *err)
{
    if (policy->require <= trust_count_keys(policy))
        return true;
    error_set(err, ERROR_UNTRUSTED,
              "no image can boot, since \"require\" is %" PRIu64 "; trusted keys: %zu",
              policy->require, trust_count_keys(policy));
    return error_help(err, "list more keys with `hutch trust add%s`, or lower \"require\"",
                      policy->has_system_policy ? " --system" : "");
}

enum standing trust_standing(const struct policy *policy, const struct signature *signature)
{
    const struct public_key *key = &signature->key;

    if (signature->fault)
        return STANDING_VOID;
    if (trust_is_revoked(policy, key))
        return STANDING_REVOKED;
    if (keys_contain(&policy->own_keys, key))
        return STANDING_OWN;
    return keys_contain(&policy->keys, key) ? STANDING_TRUSTED : STANDING_UNKNOWN;
}

const char *standing_name(enum standing standing)
{
    static const char *const names[] = {"your own key", "trusted", "unknown", "revoked", "void"};
    return names[standing];
}

static struct trust_tally count_signers(struct arena *arena, const struct policy *policy,
                                        const struct signatures *signatures)
{
    struct public_keys signers = {0};
    struct public_keys rebuilders = {0};
    struct trust_tally tally = {0};

    LIST_EACH (signature, signatures) {
        enum standing standing = trust_standing(policy, signature);

        tally.has_own |= standing == STANDING_OWN;
        tally.has_unknown |= standing == STANDING_UNKNOWN;
        if (standing > STANDING_TRUSTED || !keys_contain(&policy->keys, &signature->key))
            continue;
        tally.counts_own |= standing == STANDING_OWN;
        if (!keys_contain(&signers, &signature->key))
            *list_push(arena, &signers) = signature->key;
        if (signature->statement.claim == CLAIM_REBUILT &&
            !keys_contain(&rebuilders, &signature->key))
            *list_push(arena, &rebuilders) = signature->key;
    }
    tally.count = SMALLER(signers.count, rebuilders.count + 1);
    return tally;
}

static const char *remedy(const struct signatures *signatures, const struct trust_tally *tally)
{
    if (signatures->count == 0)
        return "if you built it, `hutch sign` signs it with your own key";
    if (tally->has_unknown)
        return "`hutch trust add KEY.pub` trusts a key that you got from its owner";
    if (tally->has_own && !tally->counts_own)
        return "under `require N`, your own key counts only once `hutch trust add` has listed it";
    return "have another trusted key rebuild it: hutch verify IMAGE --rebuild --spec SPEC --sign";
}

static void list_signatures(const struct policy *policy, const struct signatures *signatures,
                            struct buffer *out)
{
    if (signatures->count == 0)
        buffer_append_text(out, "\nit is not signed");
    LIST_EACH (signature, signatures) {
        if (signature->fault)
            buffer_printf(out, "\na signature is void: %s", signature->fault);
        else
            buffer_printf(out, "\nthe key %s (%s) says %s", key_id_text(&signature->key).s,
                          standing_name(trust_standing(policy, signature)),
                          claim_name(signature->statement.claim));
    }
}

bool trust_check_revoked(const struct policy *policy, const struct digest *image, struct error *err)
{
    LIST_EACH (revoked, &policy->revoked_images)
        if (digest_equal(revoked, image))
            return error_set(err, ERROR_UNTRUSTED, "the policy has revoked the image %s",
                             digest_text(image).s);
    return true;
}

bool trust_decide(struct arena *arena, const struct policy *policy, const struct digest *image,
                  const struct signatures *signatures, const char **rule_out, struct error *err)
{
    AUTO_BUFFER struct buffer details = {0};
    struct trust_tally tally = count_signers(arena, policy, signatures);
    uint64_t by_default = tally.has_own ? 0 : DEFAULT_REQUIRE;
    uint64_t needed = LARGER(policy->require, policy->uses_default_rule ? by_default : 1);

    if (!trust_check_revoked(policy, image, err))
        return false;
    *rule_out = needed == 0   ? "your own key"
                : needed == 1 ? "1 trusted key"
                              : arena_printf(arena, "%" PRIu64 " trusted keys", needed);
    if (tally.count >= needed)
        return true;

    list_signatures(policy, signatures, &details);
    error_set(err, ERROR_UNTRUSTED,
              "the image is not trusted: it needs the signature of %s%s%s, and has %" PRIu64
              " that count%s%s",
              policy->require ? "" : "your own key or of ", *rule_out,
              needed > 1 ? ", all but one saying rebuilt" : "", tally.count,
              tally.count == 1 ? "s" : "", buffer_text(&details));
    return error_help(err, "%s", remedy(signatures, &tally));
}

bool trust_mismatch_path(struct arena *arena, const struct digest *image, const char **path_out,
                         struct error *err)
{
    const char *name = arena_printf(arena, "mismatches/%s.json", digest_hex(image).s);
    return home_path(arena, HOME_STATE, name, path_out, err);
}

bool trust_check_mismatch(const struct digest *image, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;
    struct stat status;

    if (!trust_mismatch_path(&arena, image, &path, err))
        return false;
    if (lstat(path, &status) < 0)
        return errno == ENOENT || error_system(err, "can't look for a mismatch in %s", path);
    error_set(err, ERROR_UNTRUSTED,
              "the image %s is blocked: a rebuild from its source did not match it\n"
              "the mismatch is recorded in %s",
              digest_text(image).s, path);
    return error_help(err, "`hutch verify --rebuild` shows what differs; a match lifts the block");
}

/* A blocked image is named as that first, since no further signature would help it. */
bool trust_check(struct arena *arena, const struct policy *policy, const struct digest *image,
                 const struct signatures *signatures, const char **rule_out, struct error *err)
{
    return trust_check_mismatch(image, err) &&
           trust_decide(arena, policy, image, signatures, rule_out, err);
}

/* The rule of trust: whether these signatures let this image boot under this policy. */
#pragma once

#include "verify/policy.h"
#include "verify/signature.h"

/* What a policy makes of one signature. Only the first two can count. */
enum standing { STANDING_OWN, STANDING_TRUSTED, STANDING_UNKNOWN, STANDING_REVOKED, STANDING_VOID };

/* A host's key is as good as revoked. */
bool trust_is_revoked(const struct policy *policy, const struct public_key *key);

/* How many keys the policy lists and has not revoked; and whether those can meet its `require`. */
size_t trust_count_keys(const struct policy *policy);
MUST_USE bool trust_check_attainable(const struct policy *policy, struct error *err);

enum standing trust_standing(const struct policy *policy, const struct signature *signature);

/* "your own key", "trusted", "unknown", "revoked" or "void". */
const char *standing_name(enum standing standing);

/* The part of trust_decide() that looks at no signature. */
MUST_USE bool trust_check_revoked(const struct policy *policy, const struct digest *image,
                                  struct error *err);

/*
 * A pure decision. On success *RULE_OUT says which rule was met, for people and for the record.
 * A refusal is ERROR_UNTRUSTED, and lists every signature with its standing.
 */
MUST_USE bool trust_decide(struct arena *arena, const struct policy *policy,
                           const struct digest *image, const struct signatures *signatures,
                           const char **rule_out, struct error *err);

/* The same, after trust_check_mismatch(): whether this host trusts the image. */
MUST_USE bool trust_check(struct arena *arena, const struct policy *policy,
                          const struct digest *image, const struct signatures *signatures,
                          const char **rule_out, struct error *err);

/* Where a rebuild that gave another digest than IMAGE is recorded. See verify/mismatch.h. */
MUST_USE bool trust_mismatch_path(struct arena *arena, const struct digest *image,
                                  const char **path_out, struct error *err);

/* Refuses, with ERROR_UNTRUSTED, an image for which a mismatch is recorded. */
MUST_USE bool trust_check_mismatch(const struct digest *image, struct error *err);

/* Shows who vouches for an image. */
#include "builder/report/signers.h"

const char *signers_describe(struct arena *arena, const struct policy *policy,
                             const struct signature *signature)
{
    if (signature->fault)
        return arena_printf(arena, "void: %s", signature->fault);
    return arena_printf(
        arena, "%s (%s) says %s%s%s", key_id_text(&signature->key).s,
        standing_name(trust_standing(policy, signature)), claim_name(signature->statement.claim),
        signature->statement.has_donor ? ", with the kernel of " : "",
        signature->statement.has_donor ? digest_text(&signature->statement.donor).s : "");
}

void signers_write_json(const struct policy *policy, const struct signatures *signatures,
                        struct json_writer *json)
{
    json_begin_array(json, "signatures");
    LIST_EACH (signature, signatures) {
        enum standing standing = trust_standing(policy, signature);

        json_begin_object(json, NULL);
        json_put_text(json, "standing", standing == STANDING_OWN ? "own" : standing_name(standing));
        if (signature->fault) {
            json_put_text(json, "fault", signature->fault);
        } else {
            json_put_text(json, "key_id", key_id_text(&signature->key).s);
            json_put_text(json, "key", key_text(&signature->key).s);
            json_put_text(json, "claim", claim_name(signature->statement.claim));
            if (signature->statement.has_donor)
                json_put_digest(json, "kernel_donor", &signature->statement.donor);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

/* Has a run's identities signed. */
#include "launch/network/identity.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/chore.h"
#include "launch/gate/protocol.h"
#include "launch/run/narrow.h"
#include "verify/image.h"

static bool sign(const struct network *network, const struct grant *grant, struct buffer *token,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int out = memfd_create("token", MFD_CLOEXEC);
    struct digest_text image = digest_text(&network->image->image.digest);
    const char *words[] = {image.s, network->run_id, grant->name, grant->audience,
                           arena_printf(&arena, "%llu", (unsigned long long)grant->ttl_ms)};

    return chore_run("identity", &(struct strings){words, COUNT_OF(words), 0}, out, err) &&
           lseek(out, 0, SEEK_SET) == 0 && fd_read_all(out, GATE_MESSAGE_MAX, token, err);
}

bool identity_issue(struct network *network, const char *grant, struct buffer *token,
                    struct error *err)
{
    LIST_EACH (binding, &network->permit->bindings) {
        if (binding->grant->kind != GRANT_IDENTITY || !binding->is_active ||
            !text_equal(binding->grant->name, grant))
            continue;
        struct json_writer *record = audit_begin(network->audit, "identity");
        json_put_text(record, "grant", grant);
        json_put_text(record, "audience", binding->grant->audience);
        return audit_commit_counted(network->audit, err) &&
               sign(network, binding->grant, token, err);
    }
    return true;
}

/* Writing a whole file in one call. */
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

bool file_write(const char *path, struct bytes content, mode_t mode, enum draft_rule rule,
                struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};

    if (!draft_open(&draft, path_parent(&arena, path), mode, err))
        return false;
    if (!fd_write(draft.fd, content.data, content.size, err))
        return error_wrap(err, "%s", text_printable(path).s);
    return draft_commit(&draft, path, rule, err);
}

/* Whatever a guest writes as its record, trim survives it, and proposes no more than is there. */
#include "builder/trim/proposal.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct node file = node_file(bytes_of_text("#!/bin/jq\n"), 0755, NULL);
    struct node link = node_link("usr/bin", NULL), loop = node_link("/usr/lib/../lib/loop", NULL);
    struct tree *root = tree_new(&arena);
    struct proposal proposal = {0};
    struct observation seen;
    struct error err;

    if (!observation_parse(&arena, (struct bytes){(const char *)data, size}, &seen, &err))
        return 0;
    fuzz_require(tree_add(root, "/usr/bin/jq", &file, 0, &err) &&
                 tree_add(root, "/bin", &link, 0, &err) &&
                 tree_add(root, "/usr/lib/loop", &loop, 0, &err));
    fuzz_require(propose_removals(&arena, root, &(struct spec_files){0}, &seen,
                                  &(struct trim_options){0}, &proposal, &err));
    fuzz_require(proposal.removed_size <= proposal.root_size);
    return 0;
}

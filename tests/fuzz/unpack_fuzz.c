/* Whatever an archive or a container image's layer holds, its tree has only clean paths. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "builder/inputs/layer.h"
#include "builder/tree/unpack.h"
#include "tests/support/fuzz.h"

static void check_paths(const struct tree *tree)
{
    TREE_EACH (node, tree->top)
        fuzz_require(strcmp(node->name, "..") != 0 && tree_find(tree, node->path) == node);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int input = memfd_create("archive", MFD_CLOEXEC);
    AUTO_CLOSE int output = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct spool spool = spool_over(&arena, output);
    struct unpack archive = {spool_over(&arena, input).path, .spool = &spool};
    struct tree *tree = tree_new(&arena);
    struct error err;

    fuzz_require(fd_write(input, data, size, &err));
    archive.format = size > 0 && data[0] == '!' ? UNPACK_DEB : UNPACK_TAR_OR_ZIP;
    if (unpack_into(tree, &archive, &err))
        check_paths(tree);

    /* As a layer, and again over itself, so that its whiteouts and links have something to meet. */
    struct tree *layers = tree_new(&arena);
    for (int i = 0; i < 2 && layer_apply(layers, spool_over(&arena, input).path, &spool, &err); i++)
        check_paths(layers);
    return 0;
}

/* What each kind of input provides to pin.c, and what they share. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/inputs/pin.h"
#include "builder/tree/tree.h"
#include "spec/pins/pins.h"

struct input_kind {
    bool (*pin)(const struct input_job *job, struct lock_input *input, struct error *err);

    /* Is called only if the store lacks some of the files. */
    bool (*fetch)(const struct input_job *job, const struct lock_input *input, struct error *err);
};

extern const struct input_kind input_git, input_url, input_image, input_pip, input_npm;

/* The host path of a source that lies beside the spec. */
MUST_USE bool input_local_path(const struct input_job *job, const char *relative,
                               const char **path_out, struct error *err);
MUST_USE bool input_read_list(const struct input_job *job, const struct lock_input *input,
                              struct bytes *list_out, struct error *err);

/*
 * Fails unless the public default of pip or npm may be asked: in a checkout, they would do the
 * same. SETTING is the variable by which the user names another place.
 */
MUST_USE bool input_check_may_guess(const struct input_job *job, const char *setting,
                                    struct error *err);

/* The error for a FILE from git or an address, which only the checkout's file of pins names. */
MUST_USE bool input_refuse_unlisted(const struct lock_file *file, struct error *err);

/* The pin of one of the build's inputs. */
MUST_USE bool input_find(const struct build *build, enum lock_input_kind kind, const char *source,
                         const char *ref, const struct lock_input **input_out, struct error *err);

/* Makes sure that the store has all of INPUT's files. */
MUST_USE bool input_obtain(struct build *build, const struct lock_input *input, struct error *err);

/* The same, and that none is damaged. */
MUST_USE bool input_provide(struct build *build, const struct lock_input *input, struct error *err);

/* Reads the files of pins out of local_scan()'s tree. */
struct pins_reader input_local_reader(const struct tree *local);

/* git.c: stores the files of COMMIT as a tar, for a dependency. It sets FILE's digest and size. */
MUST_USE bool input_store_commit(const struct input_job *job, const char *address,
                                 const char *commit, struct lock_file *file, struct error *err);

/* trees.c: fails if FOLDER of that tar, one of INPUT's files, has a submodule or an LFS pointer. */
MUST_USE bool input_check_commit(struct build *build, const struct lock_input *input,
                                 const struct lock_file *file, const char *folder,
                                 struct error *err);

/* "git https://example.org/lib.git", for messages. */
const char *input_describe(struct arena *arena, const struct lock_input *input);

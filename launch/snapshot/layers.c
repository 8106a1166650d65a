/* The layers of a run's saved machine, in memory and in its folder. */
#include "launch/snapshot/layers.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "verify/sealed.h"

struct layer_name layers_name(const char *key)
{
    struct digest digest;
    struct layer_name name;

    if (key)
        digest = digest_of(bytes_of_text(key));
    else
        randombytes_buf(&digest, sizeof digest);
    sodium_bin2hex(name.s, sizeof name.s, digest.bytes, sizeof name.s / 2);
    return name;
}

static bool is_among(const struct layer_stack *stack, size_t count, struct layer_name name)
{
    while (count > 0)
        if (text_equal(stack->names[--count].s, name.s))
            return true;
    return false;
}

/* Its memory file, or -1. */
static int find_held(const struct layer_store *store, struct layer_name name)
{
    for (size_t i = 0; i < store->held_count; i++)
        if (text_equal(store->held[i].name.s, name.s))
            return store->held[i].fd;
    return -1;
}

bool layers_is_held(const struct layer_store *store, struct layer_name name)
{
    return find_held(store, name) >= 0;
}

bool layers_hold(struct layer_store *store, struct layer_name name, int *fd, struct error *err)
{
    int claim = -1;

    if ((fcntl(*fd, F_GET_SEALS) & ALL_SEALS) != ALL_SEALS &&
        fcntl(*fd, F_ADD_SEALS, ALL_SEALS) < 0)
        return error_system(err, "can't seal the guest's state");
    if (store->held_count == COUNT_OF(store->held))
        return error_set(err, ERROR_FAILED, "the guest's state has too many layers");
    if (!ceilings_admit_copy(store->policy, store->ceilings, *fd, &claim, err))
        return false;
    store->held[store->held_count++] = (struct held_layer){name, take_fd(fd), claim};
    return true;
}

void layers_prune(struct layer_store *store)
{
    size_t kept = 0;

    for (size_t i = 0; i < store->held_count; i++) {
        struct held_layer *layer = &store->held[i];

        if (is_among(&store->first, store->pinned, layer->name) ||
            is_among(&store->mapped, store->mapped.count, layer->name) ||
            is_among(&store->saved, store->saved.count, layer->name)) {
            store->held[kept++] = *layer;
        } else {
            close(layer->fd);
            close(layer->claim);
        }
    }
    store->held_count = kept;
}

void layers_close(struct layer_store *store)
{
    store->pinned = store->mapped.count = store->saved.count = 0;
    layers_prune(store);
}

/* One of the links to its file, or NULL. */
static const char *find_file(struct arena *arena, const struct layer_store *store,
                             struct layer_name name)
{
    struct strings entries = {0};

    folder_list_at(arena, AT_FDCWD, store->owner->folder, &entries);
    LIST_EACH (entry, &entries) {
        const char *path = arena_printf(arena, "%s/%s/%s", store->owner->folder, *entry, name.s);

        if (text_ends_with(*entry, CHECKPOINT_LAYERS_SUFFIX) && file_exists(path))
            return path;
    }
    return NULL;
}

static bool read_file(struct layer_store *store, struct layer_name name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SNAPSHOT_KEY struct snapshot_key key;
    AUTO_SNAPSHOT_FILE struct snapshot_file file = {0};
    AUTO_CLOSE int fd = -1;
    AUTO_CLOSE int memory = memfd_create("state", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const char *path = find_file(&arena, store, name);
    struct snapshot_piece piece = {0};
    uint64_t size = 0;

    if (!path)
        return error_set(err, ERROR_UNTRUSTED, "some of its memory has been removed");
    if (!checkpoint_key(name.s, store->owner, &key, err) || !file_open(path, &fd, &size, err) ||
        !snapshot_open(&file, fd, &key, err))
        return false;
    do {
        if (!snapshot_next(&file, &piece, err) ||
            !fd_write(memory, piece.content.data, piece.content.size, err))
            return false;
    } while (piece.part != PART_END);
    return layers_hold(store, name, &memory, err);
}

bool layers_load(struct layer_store *store, const struct layer_stack *stack,
                 struct state_files *files_out, struct error *err)
{
    *files_out = (struct state_files){.count = stack->count};
    for (size_t i = 0; i < stack->count; i++) {
        if (!layers_is_held(store, stack->names[i]) && !read_file(store, stack->names[i], err))
            return false;
        files_out->fds[i] = find_held(store, stack->names[i]);
    }
    return true;
}

bool layers_save_in_memory(struct layer_store *store, struct monitor *monitor,
                           const struct machine *machine, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct layer_stack *saved = &store->saved;
    const struct layer_name name = layers_name(NULL);
    struct disk state;
    size_t depth = 0;

    while (depth < saved->count && (layers_is_held(store, saved->names[depth]) ||
                                    find_file(&arena, store, saved->names[depth])))
        depth++;
    saved->count = depth;

    bool is_held =
        state_save_plain(monitor, machine, monitor->kind->maps_state ? &saved->count : NULL, &state,
                         err) &&
        layers_hold(store, name, &state.fd, err);
    fd_close(&state.fd);
    if (is_held)
        saved->names[saved->count++] = name;
    return is_held;
}

/* A layer's file on its way into a checkpoint's folder. */
struct layer_writing {
    struct layer_store *store;
    const char *folder;
    uint64_t room, *size; /* of all that are written together */
    struct draft draft;
    struct snapshot_file file;
};

static bool begin_file(struct layer_writing *writing, struct layer_name name, struct error *err)
{
    AUTO_SNAPSHOT_KEY struct snapshot_key key;

    return checkpoint_key(name.s, writing->store->owner, &key, err) &&
           draft_open(&writing->draft, writing->folder, 0600, err) &&
           snapshot_create(&writing->file, writing->draft.fd, &key, err);
}

static bool end_file(struct layer_writing *writing, struct layer_name name, bool is_whole,
                     struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_written =
        is_whole && snapshot_put(&writing->file, (struct snapshot_piece){.part = PART_END}, err) &&
        snapshot_check_size(&writing->file, writing->room - *writing->size, err) &&
        draft_commit(&writing->draft, path_join(&arena, writing->folder, name.s), DRAFT_PASSING,
                     err);

    *writing->size += writing->file.size;
    snapshot_close(&writing->file);
    draft_discard(&writing->draft);
    return is_written;
}

/* For one that was saved for a fork, or came from a kept checkpoint. */
static bool write_held(struct layer_writing *writing, struct layer_name name, struct error *err)
{
    bool is_whole = begin_file(writing, name, err) &&
                    state_pack(find_held(writing->store, name), &writing->file,
                               writing->room - *writing->size, err);

    return end_file(writing, name, is_whole, err);
}

/* The links come first, so that no removal of another checkpoint can take a file away meanwhile. */
static size_t link_saved(struct arena *arena, const struct layer_store *store, const char *folder)
{
    for (size_t i = 0; i < store->saved.count; i++) {
        struct layer_name name = store->saved.names[i];
        const char *file = find_file(arena, store, name);

        if (!(file && link(file, path_join(arena, folder, name.s)) == 0) &&
            !layers_is_held(store, name))
            return i;
    }
    return store->saved.count;
}

bool layers_save_in_folder(struct layer_store *store, struct monitor *monitor,
                           const struct machine *machine, const char *folder, uint64_t room,
                           uint64_t *size_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct layer_writing writing = {store, folder, room, .size = size_out};
    struct layer_stack *saved = &store->saved;
    const struct layer_name name = layers_name(NULL);
    const struct state_saving saving = {STATE_WHOLE, &saved->count, &writing.file, room};

    *size_out = 0;
    if (!folder_make_passing(folder, 0700, err))
        return false;

    const size_t linked = saved->count = link_saved(&arena, store, folder);
    if (!end_file(&writing, name,
                  begin_file(&writing, name, err) && state_save(monitor, machine, &saving, err),
                  err))
        return false;
    for (size_t i = 0; i < linked; i++) {
        const char *path = path_join(&arena, folder, saved->names[i].s);

        if (i >= saved->count)
            unlink(path);
        else if (is_among(&store->first, store->first.count, saved->names[i]))
            store->pinned = LARGER(store->pinned, i + 1);
        else if (!file_exists(path) && !write_held(&writing, saved->names[i], err))
            return false;
    }
    saved->names[saved->count++] = name;
    return true;
}

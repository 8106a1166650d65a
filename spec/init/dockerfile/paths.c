/* What is known of the paths in a stage, without a look at its base image. */
#include "base/file.h"
#include "spec/init/dockerfile/translator.h"
#include "spec/project/glob.h"

#define SYSTEM_TOPS "bin boot dev etc home lib lib64 opt proc root run sbin sys tmp usr var"
#define SYSTEM_FOLDERS \
    "/ /bin /etc /home /lib /mnt /opt /root /sbin /srv /tmp /usr /usr/bin /usr/lib /usr/local " \
    "/usr/local/bin /usr/local/lib /usr/local/sbin /usr/sbin /usr/share /usr/src /var /var/www " \
    "/etc/nginx /etc/nginx/conf.d /usr/share/nginx/html /var/www/html /docker-entrypoint.d " \
    "/docker-entrypoint-initdb.d /etc/ssl/certs /usr/local/share/ca-certificates"

const char *guest_path(struct arena *arena, const char *folder, const char *path)
{
    struct strings parts = strings_split(arena, path_join(arena, folder ? folder : "/", path), "/");
    struct strings kept = {0};

    LIST_EACH (part, &parts) {
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (!text_equal(*part, "."))
            *list_push(arena, &kept) = *part;
    }
    return arena_printf(arena, "/%s", strings_join(arena, &kept, "/"));
}

const char *path_moved(struct arena *arena, const char *path, const char *from, const char *to)
{
    const char *rest = text_equal(from, ".") ? path : path + strlen(from);

    rest += *rest == '/';
    if (!*rest || text_equal(rest, "."))
        return to;
    return text_equal(to, ".") ? rest
                               : arena_printf(arena, "%s/%s", to + text_equal(to, "/"), rest);
}

const char *files_local_path(const struct translator *translator, const struct spec_files *files,
                             const char *path, bool may_be_absent)
{
    AUTO_ARENA struct arena scratch = {0};

    for (size_t i = files->count; i > 0; i--) {
        const struct spec_file *file = &files->items[i - 1];
        if (file->source != SOURCE_LOCAL || !path_is_within(path, file->to))
            continue;
        const char *local = path_moved(&scratch, path, file->to, file->from);
        if (!glob_excludes(&file->exclude, path + strlen(file->to)) &&
            (may_be_absent || file_exists(path_join(&scratch, translator->outline->folder, local))))
            return arena_text(translator->arena, local);
    }
    return NULL;
}

bool local_is_folder(const struct translator *translator, const char *local)
{
    AUTO_ARENA struct arena scratch = {0};
    return folder_exists(path_join(&scratch, translator->outline->folder, local));
}

static bool holds(const char *folder, const char *path)
{
    return !text_equal(folder, "/") && path_is_within(path, folder);
}

bool stage_owns(const struct stage *stage, const char *path)
{
    AUTO_ARENA struct arena scratch = {0};

    LIST_EACH (file, &stage->files)
        if (holds(file->to, path))
            return true;
    LIST_EACH (file, &stage->script.files)
        if (holds(file->to, path))
            return true;
    LIST_EACH (folder, &stage->folders)
        if (holds(*folder, path))
            return true;
    LIST_EACH (output, &stage->script.outputs)
        if (holds(*output, path))
            return true;
    return !word_is_among(arena_copy(&scratch, path + 1, strcspn(path + 1, "/")), SYSTEM_TOPS);
}

bool stage_has_copies_in(const struct translator *translator, const struct stage *stage,
                         const char *folder)
{
    const char *local = files_local_path(translator, &stage->files, folder, false);

    LIST_EACH (file, &stage->files)
        if (path_is_within(file->to, folder) && !text_equal(file->to, folder))
            return true;
    return local && local_is_folder(translator, local);
}

bool stage_has_folder(const struct translator *translator, const struct stage *stage,
                      const char *path)
{
    LIST_EACH (folder, &stage->folders)
        if (path_is_within(*folder, path))
            return true;
    return word_is_among(path, SYSTEM_FOLDERS) || stage_has_copies_in(translator, stage, path);
}

bool path_is_pythons(const struct translator *translator, const char *path)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings names = strings_split(&scratch, path, "/");

    LIST_EACH (place, &translator->python_places)
        if (holds(*place, path))
            return true;
    LIST_EACH (name, &names)
        if (word_is_among(*name, ".venv .local site-packages dist-packages"))
            return true;
    return false;
}

bool stage_has_own_within(const struct stage *stage, const char *folder)
{
    LIST_EACH (output, &stage->script.outputs)
        if (path_is_within(*output, folder))
            return true;
    return false;
}

bool mode_is_executable(const char *mode)
{
    size_t digits = strspn(mode, "01234567");

    if (digits >= 3 && !mode[digits])
        return (mode[digits - 3] - '0') % 2 == 1;
    return strchr(mode, 'x') && strpbrk(mode, "+=");
}

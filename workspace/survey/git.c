/*
 * Runs git in a checkout that may be anyone's. No question here reads a file's content, so none
 * starts a filter. Nor may git start a file system monitor, or fetch what a partial clone lacks.
 */
#include "workspace/survey/git.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

/* An index of packs can name a pack by any path. */
#define SETTINGS \
    "-c core.fsmonitor=false -c core.hooksPath=/dev/null -c core.fsync=none " \
    "-c core.multiPackIndex=false"

DEFINE_CLEANUP(FILE *, fclose)

void git_prepare_environment(void)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};

    for (char **entry = environ; *entry; entry++)
        if (text_starts_with(*entry, "GIT_") && !text_starts_with(*entry, "GIT_CONFIG_") &&
            !text_starts_with(*entry, "GIT_EXEC_PATH="))
            *list_push(&arena, &names) = arena_copy(&arena, *entry, strcspn(*entry, "="));
    LIST_EACH (name, &names)
        unsetenv(*name);
    setenv("GIT_ALLOW_PROTOCOL", "none", 1);
    setenv("GIT_NO_LAZY_FETCH", "1", 1);
    setenv("GIT_NO_REPLACE_OBJECTS", "1", 1);
    setenv("GIT_OPTIONAL_LOCKS", "0", 1);
}

static struct strings spell(struct arena *arena, const struct git_question *question)
{
    struct strings rest =
        strings_split(arena, arena_printf(arena, SETTINGS " %s", question->words), " ");
    struct strings words = strings_split(arena, "git -C", " ");

    *list_push(arena, &words) = question->folder;
    LIST_EACH (word, &rest)
        *list_push(arena, &words) = *word;
    *list_push(arena, &words) = question->operand;
    *list_push(arena, &words) = NULL;
    return words;
}

static bool complain(const struct git_question *question, int errors, struct error *err)
{
    char said[512] = "";

    if (pread(errors, said, sizeof said - 1, 0) < 0)
        return error_system(err, "can't hear git");
    said[strcspn(said, "\n")] = '\0';
    return error_set(err, ERROR_FAILED, "git %.*s failed in %s: %s",
                     (int)strcspn(question->words, " "), question->words,
                     text_printable(question->folder).s, text_printable(said).s) ||
           error_help(err, "`git status` should work there; or bind a copy that has no .git");
}

bool git_ask(const struct git_question *question, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int input = memfd_create("stdin", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("stderr", MFD_CLOEXEC);
    AUTO_CLOSE int writer = -1;
    const char *given = question->input ? question->input : "";
    pid_t pid = -1;
    int reader = -1, status = 0;

    if (errors < 0 || pwrite(input, given, strlen(given), 0) < 0)
        return error_system(err, "can't start git");
    if (!process_pipe(&reader, &writer, err))
        return false;

    CLEANUP(auto_fclose) FILE *output = fdopen(reader, "r");
    const struct process_plan plan = {spell(&arena, question).items, NULL,
                                      (int[]){input, writer, errors}, 3};

    if (!process_start(&plan, &pid, err))
        return error_help(err, "a workspace that is a checkout needs it");
    fd_close(&writer);

    char *piece = NULL;
    for (size_t room = 0; getdelim(&piece, &room, '\0', output) > 0;)
        if (question->take)
            question->take(question->context, piece);
    free(piece);
    return process_wait(pid, &status, err) &&
           (status == 0 || (status == 1 && question->may_fail) || complain(question, errors, err));
}

static void keep_piece(void *buffer, char *piece)
{
    buffer_append_text(buffer, piece);
}

bool git_ask_text(struct arena *arena, const char *folder, const char *words, const char **text_out,
                  struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!git_ask(&(struct git_question){folder, words, .may_fail = true, .take = keep_piece,
                                        .context = &text},
                 err))
        return false;
    *text_out = text.size
                    ? arena_copy(arena, text.data, text.size - text_ends_with(text.data, "\n"))
                    : NULL;
    return true;
}

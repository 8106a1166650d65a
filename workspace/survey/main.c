/* hutch-workspace: runs before a guest exists, and reads only the folder that the user has bound.
 */
#include <string.h>

#include "base/text.h"
#include "launch/disks/workspace_choice.h"
#include "workspace/survey/git.h"
#include "workspace/survey/survey.h"

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;

    if (argc < 3 || argv[1][0] != '/') {
        fputs("hutch-workspace is started by hutch run\n", stderr);
        return 2;
    }

    struct survey_request request = {argv[1], argv[2], .out = stdout};
    for (int i = 3; i < argc; i++) {
        if (text_starts_with(argv[i], WORKSPACE_IGNORE))
            *list_push(&arena, &request.ignore) = argv[i] + strlen(WORKSPACE_IGNORE);
        else if (text_starts_with(argv[i], WORKSPACE_INCLUDE))
            *list_push(&arena, &request.include) = argv[i] + strlen(WORKSPACE_INCLUDE);
    }
    git_prepare_environment();
    if (survey_folder(&request, &err) &&
        ((fflush(stdout) == 0 && !ferror(stdout)) || error_system(&err, "can't list its files")))
        return 0;
    fprintf(stderr, "%s\n%s\n", err.message, err.help);
    return WORKSPACE_REFUSED;
}

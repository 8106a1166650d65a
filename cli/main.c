/* The program with every command, and with the libraries that building needs. */
#include "base/text.h"
#include "cli/table.h"
#include "workspace/viewer.h"

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[0], VIEWER_NAME))
        return viewer_main(argv[1]);
    return command_main("hutch", table_of_commands(), argv);
}

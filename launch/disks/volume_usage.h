/* How `volume` is used. hutch and hutch-launch both have the command, and share its help. */
#pragma once

#include "base/command.h"

extern const struct command_option volume_options[];

/* The two commands differ only in FUNCTION. */
#define VOLUME_COMMAND(function) \
    { \
        .name = "volume", \
        .group = GROUP_RUN, \
        .summary = "list, copy, share or remove the disks that persist between runs", \
        .operands = "ACTION [NAME]...", \
        .description = \
            "A volume is made by the first run that binds its name, and serves the images\n" \
            "with that one's name and builder. ACTION is one of these:\n" \
            "\n" \
            "  list               shows each volume's owner, size and state\n" \
            "  share NAME...      lets every image use them\n" \
            "  remove NAME...     destroys their data\n" \
            "  clone NAME NEW     makes a copy, which has the same owner\n" \
            "  export NAME FILE   writes its files as a tar archive; - is stdout\n" \
            "  import NEW FILE    makes a volume from a tar archive; - is stdin\n" \
            "\n" \
            "The last two boot a guest, so that the host mounts nothing. A volume that a\n" \
            "run has is neither copied nor removed.", \
        .examples = "hutch volume list\nhutch volume clone cache trial\n" \
                    "hutch volume export cache cache.tar\n" \
                    "tar -C seed -c . | hutch volume import cache - --size 256MiB", \
        .options = volume_options, \
        .min_operands = 1, \
        .max_operands = SIZE_MAX, \
        .run = (function), \
    }

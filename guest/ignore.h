/*
 * What a workspace ignores, by git's rules. The host decides with this what goes in and what it
 * keeps, and init what is worth sending.
 *
 * The rules are texts that each end with a NUL byte. The first is the path from the top of the
 * checkout to the workspace. Then come pairs, up to an empty text: an enum ignore_section followed
 * by a folder, and that folder's patterns. Paths of folders end with a slash, or are empty. Each
 * pattern is a line that begins with a digit, the sum of its flags.
 */
#pragma once

#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum ignore_section {
    IGNORE_MORE = '+',
    IGNORE_ANEW = '=', /* the folder is a checkout, in which no earlier pattern holds */
};

enum { IGNORE_TAKES_BACK = 1, IGNORE_FOLDERS_ONLY = 2, IGNORE_ANCHORED = 4 };

/* Copies the first name in TEXT, which STOPS end, and returns what follows it and its slash. */
static inline const char *ignore_take_name(const char *text, const char *stops,
                                           char name_out[static PATH_MAX])
{
    size_t length = strcspn(text, stops);

    *(char *)mempcpy(name_out, text, length < PATH_MAX ? length : 0) = '\0';
    return text + length + (text[length] == '/');
}

static inline bool ignore_pattern_matches(const char *pattern, const char *path)
{
    const char *after_stars = NULL, *skipped = NULL;
    char wanted[PATH_MAX], found[PATH_MAX];

    while (*path) {
        const char *next = ignore_take_name(pattern, "/\n", wanted);
        const char *rest = ignore_take_name(path, "/", found);

        if (strcmp(wanted, "**") == 0) {
            if (*next == '\n')
                return true;
            pattern = after_stars = next;
            skipped = path;
        } else if (fnmatch(wanted, found, 0) == 0) {
            pattern = next;
            path = rest;
        } else if (after_stars) {
            pattern = after_stars;
            path = skipped = ignore_take_name(skipped, "/", found);
        } else {
            return false;
        }
    }
    return *pattern == '\n';
}

/* PATH starts at the top of the checkout. IS_WITHIN says that the folder above it is ignored. */
static inline bool ignore_decide(const char *sections, const char *path, bool is_folder,
                                 bool is_within)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    bool is_ignored = false;

    for (const char *line = NULL; *sections; sections = line + strlen(line) + 1) {
        const char *folder = sections + 1;
        size_t length = strlen(folder);

        line = folder + length + 1;
        if (strncmp(path, folder, length) != 0)
            continue;
        is_ignored &= *sections != IGNORE_ANEW;
        is_within &= *sections != IGNORE_ANEW || path + length != name;
        for (; *line; line = strchr(line, '\n') + 1)
            if (is_ignored == (*line & IGNORE_TAKES_BACK) &&
                (is_folder || !(*line & IGNORE_FOLDERS_ONLY)) &&
                ignore_pattern_matches(line + 1, *line & IGNORE_ANCHORED ? path + length : name))
                is_ignored = !is_ignored;
    }
    return is_ignored || is_within;
}

/* The same for all the RULES, and a PATH within the workspace. */
static inline bool ignore_covers(const char *rules, const char *path, bool is_folder,
                                 bool is_within)
{
    char whole[2 * PATH_MAX];

    snprintf(whole, sizeof whole, "%s%s", rules, path);
    return ignore_decide(rules + strlen(rules) + 1, whole, is_folder, is_within);
}

/* The settings files of pip and npm: lines of "key = value", under optional [section] headings. */
#pragma once

#include "base/map.h"

/*
 * Sets "section.key", or "key" outside any section, over what SETTINGS had. Indented lines continue
 * a value. Lines that are neither are skipped: their tool will complain of them.
 */
void settings_parse(struct arena *arena, const char *text, struct map *settings);

/* The same for a file. PATH may be NULL, or absent. */
void settings_load(struct arena *arena, const char *path, struct map *settings);

/* A variable's value, or NULL if it is unset or empty. */
const char *settings_variable(const char *name);

/* NAME beneath the folder that VARIABLE names, or NULL if it names none. */
const char *settings_path(struct arena *arena, const char *variable, const char *name);

/* What a program prints, or "" if it can't be run. ARGUMENTS ends with NULL. */
const char *settings_ask(struct arena *arena, const char *const *arguments);

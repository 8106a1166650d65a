/*
 * What a guest may write to the user's terminal: text and colour, and for a full-screen program the
 * sequences that move the cursor, erase, scroll and set the usual modes. Nothing passes that sets
 * the clipboard or the title, or that makes the terminal type any text.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Longer than any sequence that passes, such as one that sets three colours and every style. */
#define SCREEN_SEQUENCE_MAX 128

/* One for each stream. Starts as {0}, or with `is_full`. */
struct guest_screen {
    bool is_full;
    enum { SCREEN_TEXT, SCREEN_ESCAPE, SCREEN_SEQUENCE, SCREEN_STRING } state;
    char held[SCREEN_SEQUENCE_MAX + 1]; /* an unfinished character, or what has followed ESC */
    size_t held_size;

    /* What screen_restore() has to undo. */
    bool has_colour, has_keypad, has_settings;
    uint32_t changed_modes;
};

/* Appends only whole characters and sequences, however DATA is cut up. */
void screen_filter(struct guest_screen *screen, struct bytes data, struct buffer *out);

/* Appends what gives the terminal back as it was found. */
void screen_restore(const struct guest_screen *screen, struct buffer *out);

/* Lets through to a terminal only what is on a list. */
#include "launch/worker/screen.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define ESC "\033"
#define CANCEL "\030\032"
#define NUMBERS "0123456789;:"
#define REPLACEMENT "\xef\xbf\xbd"

/* After ESC [ and numbers: those that move, erase, insert, scroll, and set tabs and margins. */
#define DRAWING "@ABCDEFGHIJKLMPSTXZ`abdefgrsu"

/* After ESC [ ?, and before h to set one or l to clear it. */
static const struct {
    unsigned long number;
    bool is_usually_set;
} modes[] = {
    {1, false},                                                 /* cursor keys */
    {6, false},                                                 /* origin */
    {7, true},                                                  /* wrapping */
    {12, false},                                                /* blinking */
    {25, true},                                                 /* the cursor */
    {47, false},   {1047, false}, {1049, false},                /* the other screen */
    {1000, false}, {1002, false}, {1003, false}, {1006, false}, /* the mouse */
    {1004, false},                                              /* focus */
    {2004, false},                                              /* bracketed paste */
    {2026, false},                                              /* drawing in one step */
};

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static void set_modes(struct guest_screen *screen, const char *list, char verb, struct buffer *out)
{
    for (char *end = NULL;; list = end + 1) {
        unsigned long number = strtoul(list, &end, 10);

        for (unsigned i = 0; i < COUNT_OF(modes); i++) {
            if (modes[i].number != number)
                continue;
            buffer_printf(out, ESC "[?%lu%c", number, verb);
            screen->changed_modes &= ~(1U << i);
            screen->changed_modes |= (unsigned)((verb == 'h') != modes[i].is_usually_set) << i;
        }
        if (*end != ';')
            return;
    }
}

/* The one query is for the cursor's place, which line editors need. Its answer is two numbers. */
static bool draws(const char *text)
{
    const char *rest = text + strspn(text, NUMBERS);

    return (is_one_of(rest[0], DRAWING) && !rest[1]) || text_equal(rest, " q") ||
           text_equal(text, "4h") || text_equal(text, "4l") || text_equal(text, "6n");
}

/* TEXT is what followed ESC [. */
static void end_sequence(struct guest_screen *screen, const char *text, struct buffer *out)
{
    const char *rest = text + (text[0] == '?') + strspn(text + (text[0] == '?'), NUMBERS);

    if (text[0] == '?') {
        if (screen->is_full && (text_equal(rest, "h") || text_equal(rest, "l")))
            set_modes(screen, text + 1, rest[0], out);
    } else if (text_equal(rest, "m")) {
        screen->has_colour = text + strspn(text, "0") != rest;
        buffer_printf(out, ESC "[%s", text);
    } else if (text_equal(rest, "K") || (screen->is_full && draws(text))) {
        screen->has_settings |= text_equal(rest, "r") || text_equal(rest, "h");
        buffer_printf(out, ESC "[%s", text);
    }
}

/* These save and restore the cursor, scroll, set a tab, and choose the keypad or line drawing. */
static void end_escape(struct guest_screen *screen, const char *text, struct buffer *out)
{
    static const char *const passing[] = {"7", "8", "D",  "E",  "H",  "M",
                                          "=", ">", "(B", "(0", ")B", ")0"};

    for (size_t i = 0; screen->is_full && i < COUNT_OF(passing); i++) {
        if (!text_equal(text, passing[i]))
            continue;
        buffer_printf(out, ESC "%s", text);
        screen->has_settings |= text[1] == '0';
        screen->has_keypad = text[0] == '=' || (screen->has_keypad && text[0] != '>');
    }
}

/* One that is too long loses its last byte, and so matches nothing. */
static void hold(struct guest_screen *screen, char byte)
{
    if (screen->held_size < SCREEN_SEQUENCE_MAX)
        screen->held[screen->held_size++] = byte;
    screen->held[screen->held_size] = '\0';
}

static void take_text(struct guest_screen *screen, char byte, struct buffer *out)
{
    unsigned char value = (unsigned char)byte;
    uint32_t code = 0;

    if (screen->held_size > 0 && ((value & 0xc0) != 0x80 || screen->held_size == 4)) {
        buffer_append_text(out, REPLACEMENT);
        screen->held_size = 0;
    }
    if (value < 0x80) {
        if (byte == ESC[0])
            screen->state = SCREEN_ESCAPE;
        else if ((value >= ' ' && value < 0x7f) || is_one_of(byte, "\b\t\n\r") ||
                 (screen->is_full && is_one_of(byte, "\a\016\017")))
            buffer_append(out, &byte, 1);
        return;
    }
    hold(screen, byte);
    if (text_decode(screen->held, screen->held_size, &code) == 0)
        return;
    /* Below that are the controls that stand for ESC and a letter. */
    if (code >= 0xa0)
        buffer_append(out, screen->held, screen->held_size);
    screen->held_size = 0;
}

/* A line's end ends a string too, so that one that is never closed hides no more than its line. */
static void take_control(struct guest_screen *screen, char byte, struct buffer *out)
{
    bool is_string = screen->state == SCREEN_STRING;
    bool is_printable = byte >= ' ' && byte <= '~';

    if (is_string && !is_one_of(byte, "\a\n" ESC CANCEL))
        return;
    if (!is_printable) {
        screen->state = SCREEN_TEXT;
        screen->held_size = 0;
        if (byte != '\a')
            take_text(screen, byte, out);
        return;
    }
    if (screen->state == SCREEN_ESCAPE && screen->held_size == 0 && is_one_of(byte, "[]PX^_k")) {
        screen->state = byte == '[' ? SCREEN_SEQUENCE : SCREEN_STRING;
        return;
    }
    hold(screen, byte);
    if (byte < (screen->state == SCREEN_SEQUENCE ? '@' : '0'))
        return;
    (screen->state == SCREEN_SEQUENCE ? end_sequence : end_escape)(screen, screen->held, out);
    screen->state = SCREEN_TEXT;
    screen->held_size = 0;
}

void screen_filter(struct guest_screen *screen, struct bytes data, struct buffer *out)
{
    for (size_t i = 0; i < data.size; i++)
        (screen->state == SCREEN_TEXT ? take_text : take_control)(screen, data.data[i], out);
}

void screen_restore(const struct guest_screen *screen, struct buffer *out)
{
    for (unsigned i = 0; i < COUNT_OF(modes); i++)
        if (screen->changed_modes & 1U << i)
            buffer_printf(out, ESC "[?%lu%c", modes[i].number, modes[i].is_usually_set ? 'h' : 'l');

    /* Setting the margins moves the cursor. */
    if (screen->has_settings)
        buffer_append_text(out, "\017" ESC "(B" ESC ")B" ESC "[4l" ESC "7" ESC "[r" ESC "8");
    if (screen->has_keypad)
        buffer_append_text(out, ESC ">");
    if (screen->has_colour)
        buffer_append_text(out, ESC "[m");
}

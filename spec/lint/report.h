/* Findings for people, for programs, and for code review. Lines and columns count from 1. */
#pragma once

#include "spec/fields/document.h"

/* What one call of the linter came to. */
struct unreadable {
    const char *path, *reason;
};
struct lint_report {
    struct LIST_OF(struct document *) documents;
    struct LIST_OF(struct unreadable) unreadable;
};

enum report_style { REPORT_PLAIN, REPORT_COLOURED };
enum report_style report_style_for(int fd);

/* `file:line:column: error: ...`, each with an excerpt and a remedy. */
void report_text(struct document *document, enum report_style style, struct buffer *out);

/* The line that a finding is on, cut to a readable length, with any credential in it left out. */
struct excerpt {
    const char *before, *marked, *after;
};
struct excerpt report_excerpt(const struct document *document, const struct finding *finding);

/* Whether a finding has a fix that can be shown: one that would repeat a credential can't. */
bool report_shows_fix(const struct document *document, const struct finding *finding);

void report_json(const struct lint_report *report, struct buffer *out);

/* Every rule, in place of findings. */
void report_rules_json(struct buffer *out);

/* SARIF 2.1.0. */
void report_sarif(const struct lint_report *report, struct buffer *out);

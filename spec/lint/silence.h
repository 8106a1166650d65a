/*
 * Comments of the form `# hutch-ignore RULE: REASON`. One silences that warning on its own line or,
 * if it stands alone, on the next line that is not a comment.
 */
#pragma once

#include "spec/fields/document.h"

/* Reads the comments, and from then on keeps what they silence out of the document's findings. */
struct silences *silences_start(struct document *document);

/* Reports the comments that silenced nothing, if all rules have had their turn. */
void silences_finish(struct silences *silences);

/* An edit that adds such a comment above a finding, for the author to complete with a reason. */
struct edit silence_edit(const struct document *document, const struct finding *finding);

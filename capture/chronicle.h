/* The plan as it stands at the stream's position: that of the last cut, with the amendments since. No I/O. */
#pragma once

#include "capture/description.h"
#include "proto/plan.pb-c.h"

typedef struct Chronicle Chronicle;

/* Takes over the cut, which may be NULL. */
Chronicle *chronicle_new(Pb__Cut *cut);
void chronicle_free(Chronicle *chronicle);

/* NULL before the first. Valid until the next change. */
const Pb__Cut *chronicle_cut(const Chronicle *chronicle);

/* For a description in the transaction that commits at `lsn`. Returns the index of the table that it amends, or -1 if
 * it changes nothing. */
int64_t chronicle_amend(Chronicle *chronicle, Description *description, uint64_t lsn);
/* Once that transaction has ended: whether there were amendments. If so, the cut is now one that has them. */
bool chronicle_close(Chronicle *chronicle);

/* Takes over a cut from the catalog, whose reading began when the log stood at `read_lsn`. Tables that were amended
 * after that stay as they are, and those that may have been rewritten unannounced are marked. */
void chronicle_take(Chronicle *chronicle, Pb__Cut *cut, uint64_t read_lsn);

/* Takes out of a table what was only for one cut or amendment. */
void chronicle_forget_news(Pb__Table *table);
/* Whether a table from the catalog differs from `before` only in what its definition would mend. */
bool chronicle_lacks_structure(const Pb__Table *table, const Pb__Table *before);

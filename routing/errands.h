/* Which spoke takes which table of a cut's snapshot. Both are given by their index in the plan. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* For a cut from the plan `before` to `after`: its `former` plan, or NULL if no spoke can be sent a difference. */
Pb__Plan *errands_find_shifts(const Pb__Plan *before, const Pb__Plan *after);

typedef struct Errands Errands;

/* Borrows the cut. */
Errands *errands_new(const Pb__Cut *cut);
void errands_free(Errands *errands);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errands, errands_free)

bool errands_has(const Errands *errands, size_t table, size_t spoke);
/* For each table, whether the snapshot has it: for a spoke, as a giver, or for the row store. */
const bool *errands_reads(const Errands *errands);
bool errands_concern_spoke(const Errands *errands, size_t spoke);
/* If not, the cut has no snapshot. */
bool errands_exist(const Errands *errands);

/* For a shift; otherwise NULL and 0. */
const Pb__Table *errands_former_table(const Errands *errands, size_t table);
uint64_t errands_former_hash(const Errands *errands, size_t table, size_t spoke);

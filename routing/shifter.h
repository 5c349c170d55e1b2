/* Judges a row under a former rule and the present one: where it arrives, and where it leaves. No I/O.
 *
 * Spokes are matched by name, and given by their index in the present plan. The former table is NULL if it was not
 * replicated, and otherwise has the same columns. */
#pragma once

#include "routing/judge.h"
#include "routing/router_plan.h"

typedef enum {
    NEW_SPOKES_COUNT,
    NEW_SPOKES_PASS, /* they get a whole load instead */
} NewSpokes;

/* For each spoke, the hash of the former rule if its subset may differ now, and otherwise 0. A spoke that is new, where
 * those count, has its present one. */
uint64_t *rulings_changes(const Ruling *former, const Ruling *present, NewSpokes new_spokes);
/* Whether that is so for any. */
bool rulings_differ(const Ruling *former, const Ruling *present, NewSpokes new_spokes);

typedef struct Shifter Shifter;

/* As for judge_new(). */
typedef struct {
    Kinship *former;
    Kinship *present;
} Kinships;

Shifter *shifter_new(const Ruling *former, const Ruling *present, Kinships kinships, GError **error);
void shifter_free(Shifter *shifter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shifter, shifter_free)

/* The indexes of the columns that either rule reads. */
GArray *shifter_columns(const Shifter *shifter);
/* The sets are valid until the next row is judged. */
typedef struct {
    SpokeSet present; /* where it belongs now */
    SpokeSet arriving;
    SpokeSet leaving; /* in no order */
} Judgement;

/* Fails as routes_match() does. */
MUST_CHECK bool shifter_judge(Shifter *shifter, const Value *row, Judgement *judgement);

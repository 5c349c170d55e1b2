/* A source's tables and rules as configured (its spec), and how far capture is with taking them up. Only source_rules.c
 * writes it.
 *
 * Capture first prepares for a changed spec. A cut then puts the spec in force (hub/snapshot/snapshot_state.h). After
 * that, capture unpublishes the tables that were removed. */
#pragma once

#include "hub/state/pending_rules.h"
#include "net/connection.h"

typedef struct {
    Pb__Spec *spec;
    uint64_t version;        /* grows when the spec changes */
    bool in_force;           /* the last cut has this spec, or `keeps_others` is set */
    bool keeps_others;       /* the last cut has another spec, which may be newer, and so stays */
    PendingRules *pending;   /* NULL unless there are two hubs */
    bool is_prepared;        /* capture has been asked to prepare, and has answered */
    bool has_removed_tables; /* which capture may still publish */

    /* The proposal that capture is working on. */
    uint64_t token; /* 0 if there is none */
    Pb__Proposal__Step step;
    bool is_automatic; /* it was not made for a `reload` */
} SourceRules;

/* With two hubs, call this first. See hub/state/pending_rules.h. */
void source_rules_open_pending(SourceRules *rules, const char *path);
void source_rules_clear(SourceRules *rules);

/* Takes over `spec`. `cut` is the last one, or NULL. */
void source_rules_set_spec(SourceRules *rules, Pb__Spec *spec, const Pb__Cut *cut);
/* With two hubs: this hub will not put its spec in force, even if it takes over. The other hub may. */
void source_rules_leave_to_other_hub(SourceRules *rules, const Pb__Cut *cut);
/* Call this before the whole cut `next` replaces `last`. Either may be NULL. */
void source_rules_take_cut(SourceRules *rules, const Pb__Cut *last, const Pb__Cut *next);
/* A `reload` has had capture prepare. */
void source_rules_set_prepared(SourceRules *rules);

/* Asks capture to do one step for `spec`, in place of any earlier proposal. A NULL spec only withdraws that. */
void source_rules_propose(SourceRules *rules, Connection *capture, Pb__Proposal__Step step, Pb__Spec *spec);
/* Proposes to prepare or to unpublish, if that is due and capture has no other proposal. */
void source_rules_review(SourceRules *rules, Connection *capture);
/* Capture has answered the proposal, or has disconnected. */
void source_rules_end_proposal(SourceRules *rules, bool is_answered);

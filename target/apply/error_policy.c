#include "target/apply/error_policy.h"

typedef enum {
    OUTCOME_SETTLED,
    OUTCOME_DISCARDED,
    OUTCOME_MISSING, /* these two are to be overwritten */
    OUTCOME_TAKEN,
} Outcome;

typedef struct {
    const Referee *referee;
    Incoming incoming;
    const Pb__Table *table;
    Change *change;
    Outcome outcome; /* of the last try */
} Case;

static bool try_as(Case *self, RecordKind kind, GError **error)
{
    const Referee *referee = self->referee;
    g_autoptr(GError) refusal = NULL;

    self->outcome = OUTCOME_SETTLED;
    const bool is_tried = applier_try(referee->applier, &self->incoming, kind, self->change, &refusal, error);
    if (refusal == NULL) {
        return is_tried;
    }
    g_autofree char *sqlstate = g_strdup(referee->target->database->sqlstate);
    switch (policies_action(referee->policies, referee->target->source, self->table, sqlstate)) {
    case PB__ERROR_ACTION__DISCARD:
        self->outcome = OUTCOME_DISCARDED;
        return applier_undo(referee->applier, error) &&
               discarder_take(referee->discarder, &self->incoming, sqlstate, refusal->message, error);
    case PB__ERROR_ACTION__OVERWRITE:
        self->outcome = strcmp(sqlstate, MISSING_ROW) == 0 ? OUTCOME_MISSING : OUTCOME_TAKEN;
        return applier_undo(referee->applier, error);
    default:
        return error_pass(error, &refusal);
    }
}

/* Sets every column of the row that has the new row's key, and keeps those that only the target has. */
static bool replace_row(Case *self, GError **error)
{
    memcpy(self->change->old_row, self->change->new_row, self->table->n_columns * sizeof(Value));
    row_keep_identity(self->table, self->change->old_row);
    self->incoming.replaces = true;
    return try_as(self, RECORD_UPDATE, error);
}

/* An outcome that is left unsettled calls for a load: a value is not at hand, or another unique index is in the way. */
static bool overwrite(Case *self, GError **error)
{
    const RecordKind kind = self->incoming.record->kind;

    if (kind == RECORD_DELETE) {
        self->outcome = self->outcome == OUTCOME_MISSING ? OUTCOME_SETTLED : self->outcome;
        return true;
    }
    if (!row_is_whole(self->change->new_row, self->table->n_columns) ||
        (kind == RECORD_UPDATE && self->outcome == OUTCOME_TAKEN)) {
        return true;
    }
    if (kind == RECORD_UPDATE && !try_as(self, RECORD_INSERT, error)) {
        return false;
    }
    return self->outcome != OUTCOME_TAKEN || replace_row(self, error);
}

bool referee_take(const Referee *referee, const Incoming *incoming, RefereeRuling *ruling, GError **error)
{
    g_autofree Change *change = g_new(Change, 1);
    Case self = {referee, *incoming, incoming->relation->table, change, OUTCOME_SETTLED};

    /* Without a firm key, a row that is missing cannot be told from one that was changed. */
    const bool sound = record_read_change(incoming->record, self.table, change, error) &&
                       try_as(&self, incoming->record->kind, error) &&
                       (self.outcome < OUTCOME_MISSING || !table_has_firm_key(self.table) || overwrite(&self, error));
    *ruling = self.outcome == OUTCOME_SETTLED     ? RULING_APPLIED
              : self.outcome == OUTCOME_DISCARDED ? RULING_DISCARDED
                                                  : RULING_NEEDS_LOAD;
    return sound;
}

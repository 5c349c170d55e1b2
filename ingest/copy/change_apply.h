/* Hands one change of a feed to the applier, under `on_error`, and words its errors for the copy. */
#pragma once

#include "ingest/copy/blocked_updates.h"
#include "ingest/copy/change_rows.h"
#include "ingest/transport/transport.h"
#include "target/apply/discarder.h"

/* How to write the changes of one transaction. */
typedef struct {
    Position position;
    ApplyMode mode;
    bool is_skipped; /* by the operator, so its changes become discards */
    bool has_failed; /* before, so a failure is worth a closer look */
} TransactionPlan;

typedef struct {
    Applier *applier;
    Discarder *discarder;
    const Pb__Policies *policies;
    GHashTable *diverged; /* the labels of the tables that have discards */
    Pb__FeedFormat format;
    const TransactionPlan *plan; /* the caller sets these two for each change */
    FeedPlace place;
    bool has_failed_alone; /* the failure is that of the change at hand, not of an earlier write */
    BlockedUpdates blocked;
    GString *body;    /* of the record at hand */
    GString *records; /* that the batch refers to; it is filled while it is shared, and never grows */
    GBytes *block;    /* owns `records` */
} ChangeApplier;

/* Borrows `target` and `policies`. */
ChangeApplier *change_applier_new(Target *target, const Pb__Policies *policies, Pb__FeedFormat format);
void change_applier_free(ChangeApplier *changes);

/* `change` is NULL for a truncate. The binding must live until the applier has been flushed. */
MUST_CHECK bool change_apply(ChangeApplier *changes, const Binding *binding, RecordKind kind, const Change *change,
                             GError **error);
/* Call at the end of a transaction, and before a binding is freed. */
MUST_CHECK bool change_apply_blocked(ChangeApplier *changes, GError **error);
/* For a change that cannot be written because of `*failure`. Keeps it as a discard that is never retried, if the
 * operator has skipped it or `on_error` says so. Otherwise it fails with that error. */
MUST_CHECK bool change_refuse(ChangeApplier *changes, const Binding *binding, RecordKind kind, const Change *change,
                              GError **failure, GError **error);

/* Such as "feed/0001.json line 7". */
char *feed_place_text(const FeedPlace *place);

#include "capture/pg_upgrade/take_over.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/common/lock_retry.h"
#include "capture/pg_upgrade/plan_versions.h"
#include "capture/pg_upgrade/unseen_transactions.sql.h"
#include "capture/plan/plan_builder.h"
#include "capture/stream/seen_transactions.h"
#include "plan/partial_cut.h"
#include "postgres/catalog/publication.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "trail/block_builder.h"

bool take_over_check_prepared(const TakeOver *take_over, GError **error)
{
    const ReplicationSlot *slot = take_over->slot;
    Database *database = take_over->database;
    GeneratedColumns generated = GENERATED_NOT_LOGGED;

    if (!take_over->upgrade->is_pending) {
        return true;
    }
    if (!publication_read_generated(database, slot->name, &generated, error)) {
        return false;
    }
    if (generated == GENERATED_NOT_PUBLISHED) {
        g_autofree char *sql = publication_generated_sql(slot->name, GENERATED_IGNORED);
        g_autoptr(GError) failure = NULL;

        if (step_run(&(StepRunner){database, slot->capture->who, NULL}, sql, "the publication", &failure)) {
            log_info(slot->capture->who, "has brought its publication up to the source's new version");
        } else if (!database_recover(database, &failure, error)) {
            return false;
        }
    }
    return upgrade_record_report(take_over->upgrade, database, slot->capture->name, slot->name, error);
}

bool take_over_is_due(const TakeOver *take_over, const Pb__Cut *last)
{
    const UpgradeRecord *upgrade = take_over->upgrade;

    return upgrade->follows_upgrade && strcmp(upgrade->system, take_over->origin->system) == 0 &&
           strcmp(upgrade->system, last->origin->system) != 0 &&
           (upgrade->former_system[0] == '\0' || strcmp(upgrade->former_system, last->origin->system) == 0);
}

static bool refuse_older_copy(const TakeOver *take_over, GError **error)
{
    error_set(error, ERROR_PROBLEM,
              "the source has gone back: it was upgraded from a copy that lacks changes which the trail records");
    error_hint(error, "if that is a mistake, fix the dsn");
    return slot_hint_reset(take_over->slot->capture->name, error);
}

/* pg_upgrade wants each slot to be read to its end. But someone else may have moved the slot there. */
static bool check_old_server(const TakeOver *take_over, const Position *end, char **doubt, GError **error)
{
    g_autoptr(SeenTransactions) seen = seen_transactions_load(take_over->slot->capture, end);
    g_autofree char *later = seen_transactions_later(seen);
    const char *snapshot = seen_transactions_snapshot(seen);

    if (snapshot[0] == '\0' || take_over->upgrade->first_xid == 0) {
        *doubt = g_strdup("there is no record of the old server's last transactions");
        return true;
    }
    g_autoptr(PGresult) unseen =
        database_query(take_over->database, UNSEEN_TRANSACTIONS_SQL,
                       PARAMETERS(snapshot, later, bigint((uint64_t)take_over->upgrade->first_xid).text), error);
    if (unseen == NULL || result_bool(unseen, 0, 0)) {
        return unseen != NULL && refuse_older_copy(take_over, error);
    }
    if (!PQgetisnull(unseen, 0, 1)) {
        *doubt = g_strdup_printf("capture has not seen the transaction %s, which committed just before the upgrade",
                                 PQgetvalue(unseen, 0, 1));
    }
    return true;
}

/* Sets `*doubt` to why changes may have been missed, if they may. */
static bool check_slot(const TakeOver *take_over, SlotState *state, char **doubt, GError **error)
{
    const Position end = trail_writer_position(take_over->writer);

    if (!slot_await_release(take_over->slot, take_over->database, SLOT_ANY_LSN, state, error)) {
        return false;
    }
    if (state->confirmed_lsn < end.lsn) {
        return refuse_older_copy(take_over, error);
    }
    if (!check_old_server(take_over, &end, doubt, error)) {
        return false;
    }
    if (take_over->upgrade->slot_xmin == 0 || state->confirmed_lsn != take_over->slot_record->lsn) {
        g_free(*doubt);
        *doubt = g_strdup("the slot has not come through the upgrade unchanged");
    }
    return true;
}

static Pb__Cut *make_cut(const TakeOver *take_over, const Pb__Cut *last, uint64_t lsn, GError **error)
{
    const ReplicationSlot *slot = take_over->slot;
    Database *database = take_over->database;
    g_autoptr(Pb__Cut) cut = MESSAGE_NEW(cut);

    cut->plan = message_copy(last->plan);
    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        table_forget_change(cut->plan->tables[i]);
    }
    cut->origin = message_copy(take_over->origin);
    cut->origin->reset_us = last->origin->reset_us;
    cut->origin->start_lsn = lsn;
    cut->database = database_identity_hash(cut->origin->system, slot->name);

    const ResolverInput input = {database, database, cut->plan->spec, slot->name, cut->plan, CATALOG_FOR_CAPTURE};
    g_autoptr(Pb__Plan) present = plan_builder_read(&input, slot->capture->name, error);
    return present != NULL && plan_versions_renew(database, cut->plan, present, take_over->upgrade->slot_xmin, error)
               ? g_steal_pointer(&cut)
               : NULL;
}

static bool append_block(void *writer, const Block *block, GError **error)
{
    return trail_writer_append(writer, block, error);
}

/* The cut stands where the new slot does. So the slot is not ahead of the trail. */
static bool append_cut(TrailWriter *writer, const Pb__Cut *cut, int64_t time_us, GError **error)
{
    const Position end = trail_writer_position(writer);
    const Position position = {end.epoch, end.sequence + 1, cut->origin->start_lsn, time_us, end.landmark};
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_FAST);
    g_auto(BlockBuilder) builder = block_builder_new(&encoder, &end, append_block, writer);

    if (!block_builder_cut(&builder, &position, cut, error) || !trail_writer_sync(writer, error)) {
        return false;
    }
    trail_writer_publish(writer);
    return true;
}

bool take_over_run(const TakeOver *take_over, Pb__Cut **last, bool *needs_new_epoch, GError **error)
{
    const char *who = take_over->slot->capture->who;
    g_autofree char *doubt = NULL;
    SlotState state;

    if (!check_slot(take_over, &state, &doubt, error)) {
        return false;
    }
    *needs_new_epoch = doubt != NULL;
    if (doubt != NULL) {
        log_info(who, "starts a new trail on the upgraded source, and the spokes compare their tables: %s", doubt);
        return true;
    }
    g_autoptr(Pb__Cut) cut = make_cut(take_over, *last, state.confirmed_lsn, error);
    if (cut == NULL || !append_cut(take_over->writer, cut, state.now_us, error)) {
        return false;
    }
    log_info(who, "continues on the upgraded source, by its slot");
    message_free(*last);
    *last = g_steal_pointer(&cut);
    return true;
}

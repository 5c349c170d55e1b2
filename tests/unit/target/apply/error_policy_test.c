/* Runs the applier and the error policies on a driver that keeps one table in memory. */
#include "target/apply/error_policy.h"

#include "base/sqlstate.h"
#include "tests/unit/proto/notation.h"

enum {
    WIDTH = 3
};

static Pb__Cut *cut;
static TargetTable target_table;
static GTree *rows; /* each row's text, by its key */
static GString *calls;
static TargetFailure failure;
static Target target;
static Applier *applier;
static Discarder *discarder;

static bool refuse(const WriteLabel *label, const char *sqlstate, GError **error)
{
    failure = (TargetFailure){.sqlstate = sqlstate, .change = label->change};
    return error_set(error, ERROR_CONFLICT, "%s failed%s", label->subject, label->detail != NULL ? label->detail : "");
}

static bool write_effects(void *label, const GPtrArray *effects, GError **error)
{
    for (guint i = 0; i < effects->len; i++) {
        const Effect *effect = effects->pdata[i];

        if (effect->kind != RECORD_INSERT && !g_tree_remove(rows, row_text(effect->origin, 1))) {
            return refuse(label, MISSING_ROW, error);
        }
        if (effect->kind != RECORD_DELETE && g_tree_lookup(rows, row_text(effect->row, 1)) != NULL) {
            return refuse(label, UNIQUE_VIOLATION, error);
        }
        if (effect->kind != RECORD_DELETE) {
            g_tree_insert(rows, (void *)row_text(effect->row, 1), (void *)row_text(effect->row, WIDTH));
        }
    }
    g_string_append_printf(next_word(calls), "%c*%u", ((const Effect *)effects->pdata[0])->kind, effects->len);
    return true;
}

static bool apply(Target *self G_GNUC_UNUSED, const Batch *batch, BatchPart part, const WriteLabel *label,
                  GError **error)
{
    return batch_visit(batch, part, write_effects, (void *)label, error);
}

static bool savepoint(Target *self G_GNUC_UNUSED, SavepointAction action, GError **error G_GNUC_UNUSED)
{
    g_string_append(next_word(calls), action == SAVEPOINT_SET       ? "set"
                                      : action == SAVEPOINT_RELEASE ? "release"
                                                                    : "undo");
    return true;
}

static bool succeed(Target *self G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static TargetFailure last_failure(const Target *self G_GNUC_UNUSED)
{
    return failure;
}

static bool add_discard(Target *self G_GNUC_UNUSED, const NewDiscard *discard, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(next_word(calls), "discard:%s:%s", discard->operation, discard->sqlstate);
    return true;
}

static void set_up(void)
{
    static const DiscardDriver discards = {.add = add_discard};
    static const TargetDriver driver = {
        .apply = apply, .savepoint = savepoint, .wait = succeed, .failure = last_failure, .discards = &discards};
    static TargetOptions options = {.driver = &driver, .spoke = "north", .source = "hq"};

    cut = sample_cut();
    cut->plan->tables[0]->whole_old_rows = false;
    target_table_init(&target_table, cut->plan->tables[0], NULL);
    rows = g_tree_new((GCompareFunc)strcmp);
    g_tree_insert(rows, "1", "1,site,x");
    calls = g_string_new(NULL);
    target = (Target){.driver = &driver, .options = &options, .source = "hq"};
    applier = applier_new(&target, 1 << 16);
    discarder = discarder_new(&target);
}

static void tear_down(void)
{
    discarder_free(discarder);
    applier_free(applier);
    g_string_free(calls, TRUE);
    g_tree_unref(rows);
    target_table_clear(&target_table);
    message_free(cut);
}

TestSuite(error_policy, .init = set_up, .fini = tear_down);

/* Returns "applied", "discarded", "needs load", or the error. */
static const char *under(Pb__ErrorAction action, const char *change)
{
    Pb__Policy policy = {.sqlstate = "", .action = action};
    const Pb__Policies policies = {.n_own = 1, .own = &(Pb__Policy *){&policy}};
    const Position position = position_at(5);
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of(change));
    Cursor cursor = cursor_over_bytes(records);
    g_autoptr(GError) error = NULL;
    PolicyResult result = POLICY_APPLIED;
    Record record;

    cr_assert(record_read(&cursor, &record, NULL));
    if (!error_policy_apply(&policies, applier, discarder,
                            &(IncomingChange){&target_table, &record, records, &position, false}, &result, &error)) {
        return g_intern_string(error->message);
    }
    return result == POLICY_APPLIED ? "applied" : result == POLICY_DISCARDED ? "discarded" : "needs load";
}

Test(error_policy, a_change_that_fits_is_applied_under_a_savepoint)
{
    assert_text(under(PB__ERROR_ACTION__DISCARD, "I0:2,a,b"), "applied");
    assert_text(calls->str, "set I*1 release");
}

Test(error_policy, stop_names_the_change_and_leaves_it_to_the_caller)
{
    cr_assert(g_str_has_prefix(under(PB__ERROR_ACTION__STOP, "D0:2,?,?"), "DELETE of public.parcel at 0/1F4 failed ("));
    cr_assert_eq(failure.change.sequence, 5);
    assert_text(calls->str, "set");
}

Test(error_policy, discard_undoes_the_change_before_it_stores_it)
{
    assert_text(under(PB__ERROR_ACTION__DISCARD, "I0:1,a,b"), "discarded");
    assert_text(calls->str, "set undo discard:INSERT:23505");
    assert_text(g_tree_lookup(rows, "1"), "1,site,x");
}

Test(error_policy, overwrite_updates_a_row_that_is_in_the_way)
{
    assert_text(under(PB__ERROR_ACTION__OVERWRITE, "I0:1,a,b"), "applied");
    assert_text(calls->str, "set undo set U*1 release");
    assert_text(g_tree_lookup(rows, "1"), "1,a,b");
}

Test(error_policy, overwrite_inserts_a_missing_row_and_ignores_its_delete)
{
    assert_text(under(PB__ERROR_ACTION__OVERWRITE, "U0:2,a,b/2,?,?"), "applied");
    assert_text(g_tree_lookup(rows, "2"), "2,a,b");
    assert_text(under(PB__ERROR_ACTION__OVERWRITE, "D0:3,?,?"), "applied");
    cr_assert_eq(g_tree_nnodes(rows), 2);
}

Test(error_policy, overwrite_needs_a_load_if_a_value_was_not_sent)
{
    assert_text(under(PB__ERROR_ACTION__OVERWRITE, "U0:2,a,?/2,?,?"), "needs load");
    cr_assert_null(g_tree_lookup(rows, "2"));
}

Test(error_policy, the_failure_of_an_earlier_batch_is_not_discarded)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of("D0:9,?,?"));
    Cursor cursor = cursor_over_bytes(records);
    Record record;

    cr_assert(record_read(&cursor, &record, NULL));
    cr_assert(applier_add(applier, &(IncomingChange){&target_table, &record, records, &(Position){0}, false},
                          APPLY_COLLAPSED, NULL));
    assert_text(under(PB__ERROR_ACTION__DISCARD, "I0:2,a,b"), "a batch failed");
    assert_text(calls->str, "");
}

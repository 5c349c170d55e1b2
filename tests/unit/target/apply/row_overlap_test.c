#include "target/apply/row_overlap.h"

#include "tests/unit/proto/notation.h"

enum {
    KEYS = 40,
    WORKERS = 4
};

static Pb__Cut *cut;
static TargetTable tables[2];
static RowOverlap *overlap;
static Batch *batch;

static void set_up(void)
{
    cut = sample_cut();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        cut->plan->tables[i]->whole_old_rows = false;
        target_table_init(&tables[i], cut->plan->tables[i], NULL);
    }
    overlap = row_overlap_new();
    batch = batch_new(1 << 16);
}

static void tear_down(void)
{
    batch_free(batch);
    g_free(overlap);
    target_table_clear(&tables[0]);
    target_table_clear(&tables[1]);
    message_free(cut);
}

TestSuite(row_overlap, .init = set_up, .fini = tear_down);

/* Returns a letter for each effect of the first table: d if it is deferred, and r if it is ready. */
static const char *defer(const char *script, uint64_t number, uint64_t committed)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of(script));
    g_autofree Change *change = g_new(Change, 1);
    GString *letters = g_string_new(NULL);
    Record record;

    batch_clear(batch);
    for (Cursor cursor = cursor_over_bytes(records); cursor_left(&cursor) > 0;) {
        cr_assert(record_read(&cursor, &record, NULL) &&
                  record_read_change(&record, tables[record.table].table, change, NULL));
        batch_add(batch, &tables[record.table], record.kind, change, records);
    }
    row_overlap_defer(overlap, batch, number, committed);
    const GPtrArray *effects = ((const TableBatch *)batch_tables(batch)->pdata[0])->effects;
    for (guint i = 0; i < effects->len; i++) {
        g_string_append_c(letters, ((const Effect *)effects->pdata[i])->is_deferred ? 'd' : 'r');
    }
    return lasting(letters);
}

Test(row_overlap, a_row_waits_only_until_the_earlier_batch_has_committed)
{
    assert_text(defer("I0:1,a,b I0:2,a,b", 1, 0), "rr");
    assert_text(defer("D0:1,?,? I0:3,a,b", 2, 0), "dr");
    assert_text(defer("D0:2,?,? D0:3,?,?", 3, 1), "rd");
}

Test(row_overlap, the_same_key_in_another_table_is_another_row)
{
    defer("I0:1,a,b", 1, 0);
    assert_text(defer("I1:1,a,b", 2, 0), "r");
}

Test(row_overlap, both_keys_of_a_changed_key_count)
{
    defer("U0:2,a,b/1,?,?", 1, 0);
    assert_text(defer("I0:1,a,b D0:2,?,? I0:3,a,b", 2, 0), "ddr");
}

Test(row_overlap, a_row_waits_for_a_key_that_a_deferred_row_gives_up)
{
    defer("D0:2,?,?", 1, 0);
    assert_text(defer("U0:2,a,b/1,?,? I0:1,c,d", 2, 0), "dd");
}

static int key_of(const Value *value)
{
    g_autofree char *text = g_strndup(value->text, value->length);
    return (int)g_ascii_strtoll(text, NULL, 10);
}

/* Changes that the source could have made, given which keys it has. */
static GString *random_changes(GRand *random, bool *exists)
{
    GString *script = g_string_new(NULL);

    for (int count = g_rand_int_range(random, 1, 6); count > 0; count--) {
        const int key = g_rand_int_range(random, 0, KEYS);
        const int other = g_rand_int_range(random, 0, KEYS);
        const int new_key = exists[other] ? key : other;

        if (!exists[key]) {
            g_string_append_printf(next_word(script), "I0:%d,a,b", key);
            exists[key] = true;
        } else if (g_rand_boolean(random)) {
            g_string_append_printf(next_word(script), "D0:%d,?,?", key);
            exists[key] = false;
        } else {
            g_string_append_printf(next_word(script), "U0:%d,c,d/%d,?,?", new_key, key);
            exists[key] = false;
            exists[new_key] = true;
        }
    }
    return script;
}

/* The model remembers exactly which batch last wrote each key. The numbers pass the 16 bits that the real one keeps. */
Test(row_overlap, no_ready_row_is_in_an_uncommitted_batch_or_in_a_deferred_effect)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    bool exists[KEYS] = {false};
    uint64_t last_batch[KEYS] = {0};
    unsigned counts[2] = {0};

    for (uint64_t number = 64000, committed = number - 1; number < 67000; number++) {
        g_autoptr(GString) script = random_changes(random, exists);
        const uint64_t behind = (uint64_t)g_rand_int_range(random, 1, WORKERS + 1);
        unsigned used[KEYS] = {0}; /* 1 by a ready effect, 2 by a deferred one */

        committed = MAX(committed, number - behind);
        defer(script->str, number, committed);
        const GPtrArray *effects = ((const TableBatch *)batch_tables(batch)->pdata[0])->effects;
        for (guint i = 0; i < effects->len; i++) {
            const Effect *effect = effects->pdata[i];
            const unsigned bit = effect->kind == 0 ? 0 : effect->is_deferred ? 2 : 1;

            used[key_of(effect->kind == RECORD_INSERT || effect->kind == 0 ? effect->row : effect->origin)] |= bit;
            used[key_of(effect->kind == RECORD_DELETE ? effect->origin : effect->row)] |= bit;
            counts[effect->is_deferred]++;
        }
        for (int key = 0; key < KEYS; key++) {
            if (used[key] == 3 || (used[key] == 1 && last_batch[key] > committed)) {
                cr_assert_fail("batch %" PRIu64 " writes key %d too early: %s", number, key, script->str);
            }
            last_batch[key] = used[key] != 0 ? number : last_batch[key];
        }
    }
    cr_assert(counts[true] > 0 && counts[false] > counts[true]);
}

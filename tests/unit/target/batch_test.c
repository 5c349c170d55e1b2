#include "target/batch.h"

#include "plan/type_oids.h"
#include "tests/unit/proto/notation.h"

enum {
    WIDTH = 3,
    MAX_ROWS = 64
};

static Pb__Cut *cut;
static Pb__Table *table;
static TargetTable target_table;
static Batch *batch;
static Change change;

static void set_up(void)
{
    cut = sample_cut();
    table = cut->plan->tables[0];
    table->whole_old_rows = false;
    table->columns[0]->base_type_oid = OID_INT4;
    target_table_init(&target_table, table, NULL);
    target_table.has_key_index = true;
    batch = batch_new(1 << 16);
}

static void tear_down(void)
{
    batch_free(batch);
    target_table_clear(&target_table);
    message_free(cut);
}

TestSuite(batch, .init = set_up, .fini = tear_down);

static void drop_key(void)
{
    table->n_key = 0;
    table->whole_old_rows = true;
    target_table.has_key_index = false;
    g_array_append_vals(target_table.identity, (uint32_t[]){1, 2}, 2);
}

static void add(const char *script)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of(script));

    for (Cursor cursor = cursor_over_bytes(records); cursor_left(&cursor) > 0;) {
        Record record;
        if (!record_read(&cursor, &record, NULL) || !record_read_change(&record, table, &change, NULL)) {
            cr_assert_fail("cannot read %s", script);
        }
        batch_add(batch, &target_table, record.kind, &change, records);
    }
}

static const TableBatch *only_table(void)
{
    return batch_tables(batch)->pdata[0];
}

static bool collect(void *all, const GPtrArray *effects, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_extend(all, (GPtrArray *)effects, NULL, NULL);
    return true;
}

static GPtrArray *effects_of(RecordKind kind)
{
    GPtrArray *effects = g_ptr_array_new();

    cr_assert(batch_visit(batch, BATCH_READY, collect, effects, NULL));
    for (guint i = effects->len; i-- > 0;) {
        if (((const Effect *)effects->pdata[i])->kind != kind) {
            g_ptr_array_remove_index(effects, i);
        }
    }
    return effects;
}

/* Effects are written "D(origin)", "U(origin)row" and "Irow". */
static void assert_collapses(const char *script, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    batch_clear(batch);
    add(script);
    for (const char *kind = "DUI"; *kind != '\0'; kind++) {
        g_autoptr(GPtrArray) effects = effects_of((RecordKind)*kind);
        for (guint i = 0; i < effects->len; i++) {
            const Effect *effect = effects->pdata[i];
            g_string_append_c(next_word(text), *kind);
            if (*kind != 'I') {
                g_string_append_printf(text, "(%s)", row_text(effect->origin, target_table.identity->len));
            }
            g_string_append(text, *kind != 'D' ? row_text(effect->row, WIDTH) : "");
        }
    }
    assert_text(text->str, expected);
}

Test(batch, forgets_a_row_that_came_and_went)
{
    assert_collapses("I0:1,n,a U0:2,s,a/1,?,? D0:2,?,?", "");
}

Test(batch, merges_updates_column_by_column)
{
    assert_collapses("U0:1,n,big/?,?,? U0:1,~,?/?,?,?", "U(1)1,~,big");
    assert_collapses("U0:1,n,?/?,?,? U0:1,s,?/?,?,?", "U(1)1,s,?");
    cr_assert(!only_table()->is_changed[0] && only_table()->is_changed[1] && !only_table()->is_changed[2]);
}

Test(batch, lets_an_unchanged_value_follow_its_row_to_a_new_key)
{
    assert_collapses("I0:5,n,big U0:5,s,?/?,?,? U0:6,s,?/5,?,? I0:5,n,new", "I6,s,big I5,n,new");
}

Test(batch, deletes_a_moved_row_by_the_key_that_the_target_knows)
{
    assert_collapses("U0:2,n,?/1,?,? U0:3,n,?/2,?,? D0:3,?,?", "D(1)");
}

Test(batch, keeps_both_halves_of_a_replacement)
{
    assert_collapses("D0:1,?,? I0:1,s,b", "D(1) I1,s,b");
}

Test(batch, follows_two_rows_that_swap_keys)
{
    assert_collapses("U0:9,a,?/1,?,? U0:1,b,?/2,?,? U0:2,a,?/9,?,?", "U(1)2,a,? U(2)1,b,?");
}

Test(batch, spoke_requests_deletes_as_the_index_does_and_inserts_as_they_came)
{
    assert_collapses("D0:10,?,? D0:9,?,? I0:7,n,a I0:3,n,a", "D(9) D(10) I7,n,a I3,n,a");
}

Test(batch, counts_a_keyless_tables_duplicates)
{
    drop_key();
    assert_collapses("I0:1,~,a I0:1,~,a I0:1,~,a D0:1,~,a", "I1,~,a I1,~,a");
    assert_collapses("I0:1,~,a D0:1,~,a D0:1,~,a D0:1,~,a", "D(1,~,a) D(1,~,a)");
    assert_collapses("I0:1,~,a D0:1,,a", "D(1,,a) I1,~,a");
}

Test(batch, fills_up_and_is_empty_again_once_cleared)
{
    size_t rows = 0;

    for (drop_key(); !batch_is_full(batch); rows++) {
        add("I0:1,n,a");
    }
    cr_assert(rows > 100 && only_table()->effects->len == rows);
    batch_clear(batch);
    cr_assert(!batch_is_full(batch) && batch_tables(batch)->len == 0);
}

/* A table in memory. */
typedef struct {
    Value rows[MAX_ROWS][WIDTH];
    size_t count;
} Model;

/* A row with the identity that is not `taken`, or the count. The identity's columns come first in a row. */
static size_t model_find(const Model *model, const Value *identity, uint64_t taken)
{
    for (size_t i = 0; i < model->count; i++) {
        bool matches = (taken >> i & 1) == 0;
        for (guint k = 0; k < target_table.identity->len; k++) {
            matches = matches && value_equal(&model->rows[i][k], &identity[k]);
        }
        if (matches) {
            return i;
        }
    }
    return model->count;
}

static void model_remove(Model *model, size_t index)
{
    memmove(model->rows[index], model->rows[--model->count], sizeof model->rows[0]);
}

static void model_update(Model *model, size_t index, const Value *row, const bool *is_written)
{
    for (size_t k = 0; k < WIDTH; k++) {
        if (is_written[k] && row[k].kind != VALUE_ABSENT) {
            model->rows[index][k] = row[k];
        }
    }
}

static int compare_rows(const void *left, const void *right)
{
    return strcmp(row_text(left, WIDTH), row_text(right, WIDTH));
}

static const char *model_text(Model *model)
{
    GString *text = g_string_new(NULL);

    qsort(model->rows, model->count, sizeof model->rows[0], compare_rows);
    for (size_t i = 0; i < model->count; i++) {
        g_string_append(next_word(text), row_text(model->rows[i], WIDTH));
    }
    return lasting(text);
}

static Value pick(GRand *random, const char *choices)
{
    const char choice = choices[g_rand_int_range(random, 0, (int)strlen(choices))];

    return value_of((char[]){choice == '_' ? '\0' : choice, '\0'});
}

/* Makes one change that the source could make, or none if its key is taken, and adds it to the script. */
static void change_at_random(Model *model, GRand *random, GString *script)
{
    const bool is_keyed = table->n_key > 0;
    const char kind = model->count == 0 ? 'I' : "IIUUUD"[g_rand_int_range(random, 0, 6)];
    const size_t index = kind == 'I' ? model->count : g_rand_int(random) % model->count;
    Value row[WIDTH];
    Value old_row[WIDTH];

    row[0] = pick(random, is_keyed ? "123456" : "1~");
    row[1] = pick(random, is_keyed ? "ns_~" : "_~");
    row[2] = pick(random, is_keyed ? "abc~" : "a");
    if (kind == 'U' && g_rand_boolean(random)) {
        row[0] = model->rows[index][0];
    }
    if (kind == 'U' && model->rows[index][2].kind == VALUE_TEXT && g_rand_boolean(random)) {
        row[2] = value_of("?");
    }
    if (kind != 'D' && is_keyed && model_find(model, row, UINT64_C(1) << index) < model->count) {
        return;
    }
    memcpy(old_row, model->rows[index], sizeof old_row);
    if (!table->whole_old_rows) {
        row_keep_identity(table, old_row);
    }
    g_string_append_printf(next_word(script), "%c0:%s", kind, row_text(kind == 'D' ? old_row : row, WIDTH));
    if (kind == 'U') {
        g_string_append_printf(script, "/%s", row_text(old_row, WIDTH));
    }
    if (kind == 'D') {
        model_remove(model, index);
    } else {
        model->count += kind == 'I';
        model_update(model, index, row, (bool[]){true, true, true});
    }
}

/* As three statements would: each effect must hit a row of its own, and only changed columns are updated. */
static bool apply_effects(Model *model)
{
    uint64_t updated = 0;

    for (const char *kind = "DUI"; *kind != '\0'; kind++) {
        g_autoptr(GPtrArray) effects = effects_of((RecordKind)*kind);
        for (guint i = 0; i < effects->len; i++) {
            const Effect *effect = effects->pdata[i];
            if (*kind == 'I') {
                memcpy(model->rows[model->count++], effect->row, sizeof model->rows[0]);
                continue;
            }
            const size_t index = model_find(model, effect->origin, updated);
            if (index == model->count) {
                return false;
            }
            if (*kind == 'D') {
                model_remove(model, index);
            } else {
                model_update(model, index, effect->row, only_table()->is_changed);
                updated |= UINT64_C(1) << index;
            }
        }
    }
    return true;
}

static void assert_equivalent_for_many_seeds(void)
{
    for (guint32 seed = 0; seed < 500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) script = g_string_new(NULL);
        Model source = {0};
        for (int i = 0; i < 15; i++) {
            change_at_random(&source, random, script);
        }
        Model copy = source;
        g_string_truncate(script, 0);
        for (guint32 i = 0; i <= seed % 40 || script->len == 0; i++) {
            change_at_random(&source, random, script);
        }
        batch_clear(batch);
        add(script->str);
        cr_assert(apply_effects(&copy), "seed %u: an effect hits no row: %s", seed, script->str);
        cr_assert_str_eq(model_text(&copy), model_text(&source), "seed %u: %s", seed, script->str);
    }
}

Test(batch, equals_the_changes_one_by_one_when_old_rows_are_keys)
{
    assert_equivalent_for_many_seeds();
}

Test(batch, equals_the_changes_one_by_one_when_old_rows_are_whole)
{
    table->whole_old_rows = true;
    assert_equivalent_for_many_seeds();
}

Test(batch, equals_the_changes_one_by_one_without_a_key)
{
    drop_key();
    assert_equivalent_for_many_seeds();
}

static const char *expected_of(RecordKind kind)
{
    g_autoptr(GPtrArray) effects = effects_of(kind);

    cr_assert_eq(effects->len, 1);
    return row_text(((const Effect *)effects->pdata[0])->expected, WIDTH);
}

Test(batch, expects_the_earliest_old_value_of_each_column)
{
    target_table.compares_old_values = true;
    assert_collapses("U0:1,s,?/1,n,? U0:1,e,b/1,s,a", "U(1)1,e,b");
    assert_text(expected_of(RECORD_UPDATE), "1,n,a");
    assert_collapses("U0:1,s,?/1,~,? D0:1,s,a", "D(1)");
    assert_text(expected_of(RECORD_DELETE), "1,~,a");
    cr_assert_not(batch_contradicts_itself(batch));
}

Test(batch, notices_old_values_that_differ_from_what_it_has_written)
{
    static const char *const scripts[] = {"I0:1,n,a U0:1,e,?/1,s,?", "I0:1,n,a D0:1,n,~", "U0:1,s,?/1,n,? D0:1,n,?",
                                          "U0:1,s,b/1,n,a U0:1,e,c/1,s,x"};

    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        for (int compares = 0; compares <= 1; compares++) {
            target_table.compares_old_values = compares;
            batch_clear(batch);
            add(scripts[i]);
            cr_assert_eq(batch_contradicts_itself(batch), compares, "%s", scripts[i]);
        }
    }
}

Test(batch, knows_when_a_change_gives_up_a_key_that_it_has_given_to_another_row)
{
    target_table.may_share_keys = true;
    add("U0:2,n,?/1,?,? U0:5,s,?/5,n,? I0:7,n,a U0:8,?,?/7,?,?");
    row_of("8,?,?", change.old_row);
    cr_assert(batch_has_moved_row(batch, &target_table, RECORD_DELETE, &change));
    row_of("2,?,?", change.old_row);
    row_of("3,?,?", change.new_row);
    cr_assert(batch_has_moved_row(batch, &target_table, RECORD_UPDATE, &change));
    cr_assert(batch_has_moved_row(batch, &target_table, RECORD_DELETE, &change));
    row_of("2,e,?", change.new_row);
    cr_assert_not(batch_has_moved_row(batch, &target_table, RECORD_UPDATE, &change));
    row_of("5,?,?", change.old_row);
    cr_assert_not(batch_has_moved_row(batch, &target_table, RECORD_DELETE, &change));
}

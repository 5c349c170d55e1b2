#include "tests/unit/routing/follow_model.h"

#include "plan/table_links.h"

enum {
    ID,
    ZONE,
    BODY,
    REF
};

static const char *const CHOICES[MODEL_COLUMNS] = {"abcdefgh", "nse~", "ABCDEFGHI", "abcdefgh~"};

static uint32_t below(const Model *model, size_t limit)
{
    return (uint32_t)g_rand_int_range(model->random, 0, (int32_t)limit);
}

static const Pb__Table *table_at(const Model *model, size_t index)
{
    return model->cut->plan->tables[index];
}

static size_t table_count(const Model *model)
{
    return model->cut->plan->n_tables;
}

/* --- The plan. A table's OID is its index plus one, and so is a column's attnum. */

static void add_link(Model *model, Pb__Table *table, bool is_parent)
{
    Pb__Table *anchor = model->cut->plan->tables[below(model, table->oid - 1)];
    Pb__TableLink *link = MESSAGE_NEW(table_link);

    link->anchor = anchor->oid;
    link->is_parent = is_parent;
    MESSAGE_APPEND(link, own, (uint32_t)(is_parent ? REF : ID) + 1);
    MESSAGE_APPEND(link, theirs, (uint32_t)(is_parent ? ID : REF) + 1);
    MESSAGE_APPEND(table->routing, links, link);
    anchor->routing->is_anchor = true;
}

static void add_random_table(Model *model, uint32_t index)
{
    g_autofree char *label = g_strdup_printf("public.t%u", index);
    const bool has_parent = index > 0 && below(model, 3) > 0;
    const uint32_t referrers = index > 0 && below(model, 2) == 0 ? 1 + below(model, 2) : 0;
    const bool has_rule = (below(model, 4) == 0) == (has_parent || referrers > 0);
    Pb__Table *table = add_table(model->cut, label, has_rule ? "zone = ANY(spoke.zones)" : "");
    Pb__Column *ref = message_copy(table->columns[ID]);

    message_take_text(&ref->name, g_strdup("ref"));
    MESSAGE_APPEND(table, columns, ref);
    for (uint32_t i = 0; i < MODEL_COLUMNS; i++) {
        table->columns[i]->attnum = i + 1;
    }
    table->oid = index + 1;
    table->routing->rank = index;
    table->n_key = below(model, 5) > 0;
    table->whole_old_rows = table->n_key == 0 || below(model, 2) == 0;
    if (table->n_key > 0) {
        MESSAGE_APPEND(table->routing, guarded, (uint32_t)BODY + 1);
    }
    if (below(model, 4) == 0) {
        Pb__ExcludedColumn *excluded = MESSAGE_NEW(excluded_column);

        excluded->name = g_strdup("ref");
        MESSAGE_APPEND(table->routing, excluded, excluded);
    }
    for (uint32_t i = 0; i < has_parent + referrers; i++) {
        add_link(model, table, has_parent && i == 0);
    }
}

static void add_random_spokes(Model *model)
{
    static const char *const names[MODEL_SPOKES] = {"one", "two", "three"};
    static const char *const zones[] = {"n", "s", "n,s", "s,e"};

    for (size_t i = 0; i < MODEL_SPOKES; i++) {
        add_spoke(model->cut, names[i], zones[below(model, G_N_ELEMENTS(zones))]);
    }
}

Pb__Cut *model_change_vars(Model *model)
{
    Pb__Cut *before = message_copy(model->cut);

    g_clear_pointer(&model->router, router_free);
    while (model->cut->plan->n_spokes > 0) {
        message_free(model->cut->plan->spokes[--model->cut->plan->n_spokes]);
    }
    add_random_spokes(model);
    return before;
}

bool model_depends_on(const Model *model, size_t table, size_t anchor)
{
    bool depends = false;

    for (size_t i = 0; i < table_at(model, table)->routing->n_links; i++) {
        const size_t next = table_at(model, table)->routing->links[i]->anchor - 1;

        depends = depends || next == anchor || model_depends_on(model, next, anchor);
    }
    return depends;
}

/* --- What each spoke should have */

static bool rule_holds(const Model *model, const Pb__Table *table, size_t spoke, const ModelRow *row)
{
    const Pb__Var *zones = model->cut->plan->spokes[spoke]->vars[0];
    bool holds = table->routing->where[0] == '\0';

    for (size_t i = 0; i < zones->n_values; i++) {
        holds = holds || zones->values[i]->text[0] == row->values[ZONE];
    }
    return holds;
}

static bool belongs(const Model *model, size_t index, size_t spoke, const ModelRow *row)
{
    const Pb__Table *table = table_at(model, index);
    bool is_needed[2] = {false, false}; /* a row that points at it, and a parent */
    bool is_found[2] = {false, false};

    for (size_t i = 0; i < table->routing->n_links; i++) {
        const Pb__TableLink *link = table->routing->links[i];
        const ModelTable *anchor = &model->source[link->anchor - 1];
        const char value = row->values[link->own[0] - 1];

        is_needed[link->is_parent] = true;
        for (size_t k = 0; value != '~' && k < anchor->count; k++) {
            is_found[link->is_parent] |= anchor->rows[k].values[link->theirs[0] - 1] == value &&
                                         belongs(model, link->anchor - 1, spoke, &anchor->rows[k]);
        }
    }
    return rule_holds(model, table, spoke, row) && is_found[0] == is_needed[0] && is_found[1] == is_needed[1];
}

static ModelTable expected_rows(const Model *model, size_t index, size_t spoke)
{
    ModelTable expected = {0};

    for (size_t i = 0; i < model->source[index].count; i++) {
        if (belongs(model, index, spoke, &model->source[index].rows[i])) {
            expected.rows[expected.count] = model->source[index].rows[i];
            expected.rows[expected.count++].values[MODEL_COLUMNS - table_at(model, index)->routing->n_excluded] = '\0';
        }
    }
    return expected;
}

void model_load_spokes(Model *model)
{
    for (size_t index = 0; index < table_count(model); index++) {
        model->needs_load[index] = false;
        for (size_t spoke = 0; spoke < MODEL_SPOKES; spoke++) {
            model->spokes[spoke][index] = expected_rows(model, index, spoke);
        }
    }
}

static char *sorted_text(ModelTable table)
{
    GString *text = g_string_new(NULL);

    qsort(table.rows, table.count, sizeof(ModelRow), (GCompareFunc)strcmp);
    for (size_t i = 0; i < table.count; i++) {
        g_string_append(next_word(text), table.rows[i].values);
    }
    return g_string_free(text, FALSE);
}

void model_assert_spokes_right(const Model *model)
{
    for (size_t index = 0; index < table_count(model); index++) {
        for (size_t spoke = 0; !model->needs_load[index] && spoke < MODEL_SPOKES; spoke++) {
            g_autofree char *found = sorted_text(model->spokes[spoke][index]);
            g_autofree char *wanted = sorted_text(expected_rows(model, index, spoke));

            if (strcmp(found, wanted) != 0) {
                cr_assert_fail("seed %u, table %zu, spoke %zu: found \"%s\", wanted \"%s\"", model->seed, index, spoke,
                               found, wanted);
            }
        }
    }
}

/* --- The spokes */

/* Whether the rows other than number `own` leave the id and the body of `row` free. */
static bool is_unique(const ModelTable *table, const ModelRow *row, size_t own)
{
    for (size_t i = 0; i < table->count; i++) {
        if (i != own &&
            (table->rows[i].values[ID] == row->values[ID] || table->rows[i].values[BODY] == row->values[BODY])) {
            return false;
        }
    }
    return true;
}

/* An absent value is taken from `otherwise`. */
static ModelRow read_row(Cursor *body, size_t columns, ModelRow otherwise)
{
    Value values[MODEL_COLUMNS];
    ModelRow row = {0};

    row_read(body, values, columns);
    for (size_t i = 0; i < columns; i++) {
        row.values[i] = (char)(values[i].kind == VALUE_TEXT   ? values[i].text[0]
                               : values[i].kind == VALUE_NULL ? '~'
                                                              : otherwise.values[i]);
    }
    return row;
}

/* Returns what is wrong with the record, or NULL. */
static const char *apply_change(ModelTable *rows, const Pb__Table *table, const Record *record)
{
    const size_t columns = MODEL_COLUMNS - table->routing->n_excluded;
    Cursor body = record->body;
    const ModelRow first = read_row(&body, columns, (ModelRow){"????"});
    const ModelRow old = record->kind == RECORD_UPDATE ? read_row(&body, columns, first) : first;
    size_t place = record->kind == RECORD_INSERT ? rows->count++ : 0;

    if (body.failed || cursor_left(&body) > 0 || rows->count >= G_N_ELEMENTS(rows->rows)) {
        return "has the wrong columns, or comes too often";
    }
    while (record->kind != RECORD_INSERT && place < rows->count &&
           memcmp(rows->rows[place].values, old.values, table->n_key > 0 ? 1 : columns) != 0) {
        place++;
    }
    if (place == rows->count) {
        return "finds no row";
    }
    if (record->kind == RECORD_DELETE) {
        rows->rows[place] = rows->rows[--rows->count];
        return table->n_key > 0 && table_is_filtered(table) && old.values[BODY] != '?' ? "has more than the key" : NULL;
    }
    rows->rows[place] = first;
    return table->n_key > 0 && !is_unique(rows, &first, place) ? "breaks a unique index" : NULL;
}

static void apply_records(Model *model, size_t spoke, Cursor records)
{
    for (Record record; cursor_left(&records) > 0 && record_read(&records, &record, NULL);) {
        ModelTable *rows = &model->spokes[spoke][record.table];

        model->needs_load[record.table] |= record.kind == RECORD_NEEDS_LOAD;
        rows->count = record.kind == RECORD_TRUNCATE ? 0 : rows->count;
        const char *problem = strchr("IUD", (int)record.kind) != NULL && !model->needs_load[record.table]
                                  ? apply_change(rows, table_at(model, record.table), &record)
                                  : NULL;
        if (problem != NULL) {
            cr_assert_fail("seed %u, table %u, spoke %zu: %s %s", model->seed, record.table, spoke,
                           record_verb(record.kind), problem);
        }
    }
}

void model_apply_tapes(Model *model)
{
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();

    for (size_t spoke = 0; spoke < MODEL_SPOKES; spoke++) {
        Tape *tape = model->tapes[spoke];
        bool found = block_builder_flush(&tape->builder, NULL);
        Cursor bytes = cursor_over_string(tape->blocks);

        for (Block block; found && block_parse(&bytes, &block, &found, NULL) && found;) {
            g_autoptr(GBytes) records = block_records(&block, decompressor, NULL);

            apply_records(model, spoke, cursor_over_bytes(records));
        }
        g_string_truncate(tape->blocks, 0);
    }
    ZSTD_freeDCtx(decompressor);
}

/* --- The source */

/* Sets the first `known` values, and leaves the others absent. */
static const Value *to_values(const ModelRow *row, size_t known, Value *values)
{
    for (size_t i = 0; i < MODEL_COLUMNS; i++) {
        values[i] = i >= known              ? (Value){.kind = VALUE_ABSENT}
                    : row->values[i] == '~' ? (Value){.kind = VALUE_NULL}
                                            : (Value){&row->values[i], 1, VALUE_TEXT};
    }
    return values;
}

/* Each value changes in one case out of `odds`. */
static ModelRow vary(const Model *model, ModelRow row, uint32_t odds)
{
    for (size_t i = 0; i < MODEL_COLUMNS; i++) {
        if (below(model, odds) == 0) {
            row.values[i] = CHOICES[i][below(model, strlen(CHOICES[i]))];
        }
    }
    return row;
}

/* Does nothing if the change that it draws would break a unique index. */
static void make_random_change(Model *model, uint32_t index, GString *records, Change *change)
{
    const Pb__Table *table = table_at(model, index);
    ModelTable *rows = &model->source[index];
    const uint32_t draw = below(model, 100);
    const bool inserts = rows->count == 0 || (draw < 40 && rows->count < MODEL_MAX_ROWS);
    const size_t place = inserts ? rows->count : below(model, rows->count);
    const ModelRow old = rows->rows[inserts ? 0 : place];
    const ModelRow row = vary(model, old, rows->count > 0 && (!inserts || table->n_key == 0) ? 3 : 1);

    to_values(&old, table->whole_old_rows ? MODEL_COLUMNS : 1, change->old_row);
    to_values(&row, MODEL_COLUMNS, change->new_row);
    if (draw == 99) {
        rows->count = 0;
        record_write(records, RECORD_TRUNCATE, index, "", 0);
    } else if (!inserts && draw >= 88) {
        rows->rows[place] = rows->rows[--rows->count];
        record_write_row(records, RECORD_DELETE, index, change->old_row, MODEL_COLUMNS);
    } else if (table->n_key == 0 || is_unique(rows, &row, place)) {
        rows->rows[place] = row;
        rows->count += inserts;
        if (inserts) {
            record_write_row(records, RECORD_INSERT, index, change->new_row, MODEL_COLUMNS);
        } else {
            record_write_update(records, index, change, MODEL_COLUMNS);
        }
    }
}

static GString *make_random_changes(Model *model, uint32_t count)
{
    g_autofree Change *change = g_new(Change, 1);
    GString *records = g_string_new(NULL);

    for (uint32_t i = 0, index = 0; i < count; i++) {
        index = below(model, 3) == 0 ? below(model, table_count(model)) : index;
        make_random_change(model, index, records, change);
    }
    return records;
}

GString *model_snapshot(const Model *model)
{
    GString *records = g_string_new(NULL);
    Value values[MODEL_COLUMNS];

    for (uint32_t index = 0; index < table_count(model); index++) {
        record_write(records, RECORD_DEFINITION, index, "", 0);
        for (size_t i = 0; i < model->source[index].count; i++) {
            record_write_row(records, RECORD_INSERT, index,
                             to_values(&model->source[index].rows[i], MODEL_COLUMNS, values), MODEL_COLUMNS);
        }
    }
    return records;
}

/* --- The hub */

void model_restart(Model *model, bool is_new)
{
    BlockBuilder *outputs[MODEL_SPOKES];

    for (size_t i = 0; i < MODEL_SPOKES; i++) {
        outputs[i] = &model->tapes[i]->builder;
    }
    g_clear_pointer(&model->router, router_free);
    model->router = router_new(model->cut, is_new, outputs, model->store, &(RouterObserver){0}, NULL);
    cr_assert_not_null(model->router);
}

void model_fill_row_store(Model *model, bool is_complete)
{
    g_autoptr(GString) snapshot = model_snapshot(model);
    StoredTables *tables = router_stored_tables(model->router);
    Cursor records = cursor_over_string(snapshot);
    bool ok = true;

    for (Record record; ok && cursor_left(&records) > 0;) {
        ok = record_read(&records, &record, NULL) && stored_tables_fill(tables, &record, NULL);
    }
    cr_assert(ok && stored_tables_end_fill(tables, is_complete, NULL));
}

void model_route(Model *model, const GString *records)
{
    const Position position = position_at(++model->sequence);
    g_autoptr(GString) block = g_string_new(NULL);

    record_write_begin(block, &position);
    g_string_append_len(block, records->str, (gssize)records->len);
    if (!router_route(model->router, &(BlockHead){.through.epoch = TEST_EPOCH}, cursor_over_string(block), NULL)) {
        cr_assert_fail("seed %u: the router failed", model->seed);
    }
    model_apply_tapes(model);
}

void model_run_transaction(Model *model)
{
    g_autoptr(GString) records = make_random_changes(model, 1 + below(model, below(model, 3) == 0 ? 30 : 4));

    model_route(model, records);
}

Model *model_new(uint32_t seed)
{
    Model *model = g_new(Model, 1);

    *model = (Model){seed, g_rand_new_with_seed(seed), MESSAGE_NEW(cut), .sequence = 1};
    model->cut->plan = MESSAGE_NEW(plan);
    for (uint32_t i = 0, count = 2 + below(model, MODEL_MAX_TABLES - 1); i < count; i++) {
        add_random_table(model, i);
    }
    add_random_spokes(model);
    g_string_free(make_random_changes(model, 80), TRUE);
    model_load_spokes(model);
    for (size_t i = 0; i < MODEL_SPOKES; i++) {
        model->tapes[i] = tape_new(1);
    }
    model->directory = g_dir_make_tmp("trailhub-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(model->directory, "rows", NULL);
    model->store = row_store_open_scratch(path);
    model_restart(model, true);
    return model;
}

void model_free(Model *model)
{
    g_clear_pointer(&model->router, router_free);
    row_store_close(model->store);
    cr_assert_eq(rmdir(model->directory), 0);
    for (size_t i = 0; i < MODEL_SPOKES; i++) {
        tape_free(model->tapes[i]);
    }
    message_free(model->cut);
    g_rand_free(model->random);
    g_free(model->directory);
    g_free(model);
}

#include "ingest/copy/oracle_tables.h"

#include "base/log.h"
#include "plan/capture_config.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    MAX_NAME_BYTES = 63
};

struct OracleTables {
    Target *target;
    const Pb__FeedSettings *settings;
    GHashTable *by_name; /* from the quoted name */
    GPtrArray *dirty;
};

char *name_in_copy(const char *name)
{
    const char *end = NULL;

    g_utf8_validate(name, (gssize)MIN(strlen(name), MAX_NAME_BYTES), &end);
    return g_strndup(name, (gsize)(end - name));
}

const Pb__Column *column_named(const Pb__Table *table, const char *name)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (strcmp(table->columns[i]->name, name) == 0) {
            return table->columns[i];
        }
    }
    return NULL;
}

uint64_t definition_hash(const Pb__Table *in_copy)
{
    uint64_t hash = XXH3_64bits(in_copy->key, in_copy->n_key * sizeof *in_copy->key);

    for (size_t i = 0; i < in_copy->n_columns; i++) {
        const Pb__Column *column = in_copy->columns[i];
        hash = XXH3_64bits_withSeed(column->name, strlen(column->name), hash + (uint64_t)column->not_null);
        hash = XXH3_64bits_withSeed(column->type, strlen(column->type), hash);
    }
    return hash | 1;
}

static void oracle_table_free(void *data)
{
    OracleTable *table = data;

    g_free(table->label);
    message_free(table->entry);
    message_free(table->state);
    g_free(table);
}

static Pb__FeedTableState *state_new(const char *schema, const char *name)
{
    Pb__FeedTableState *state = MESSAGE_NEW(feed_table_state);

    state->schema = g_strdup(schema);
    state->name = g_strdup(name);
    return state;
}

static const Pb__TableSpec *entry_in(const Pb__Spec *spec, const Pb__FeedTableState *state)
{
    g_autofree char *name = name_in_copy(state->name);

    return spec != NULL ? spec_entry(spec, state->schema, name) : NULL;
}

/* Returns a copy, or NULL if the table is not listed. */
static Pb__TableSpec *choose_entry(const Pb__FeedSettings *settings, const Pb__FeedTableState *state)
{
    const Pb__TableSpec *own = entry_in(settings->own, state);
    const Pb__TableSpec *shared = entry_in(settings->shared, state);

    if (own == NULL) {
        return shared != NULL ? message_copy(shared) : NULL;
    }
    Pb__TableSpec entry = *own;
    /* The source's entry has the copy's names, which are Oracle's unless these two change them. */
    if (shared != NULL && own->n_key == 0 && own->n_map == 0 && own->target_schema[0] == '\0') {
        entry.key = shared->key;
        entry.n_key = shared->n_key;
        entry.key_place = shared->key_place;
    }
    return message_copy(&entry);
}

/* Takes over `state`. */
static OracleTable *add_table(OracleTables *tables, Pb__FeedTableState *state)
{
    Pb__TableSpec *entry = choose_entry(tables->settings, state);
    OracleTable *table = g_new(OracleTable, 1);

    *table = (OracleTable){.label = g_strconcat(state->schema, ".", state->name, NULL),
                           .entry = entry != NULL ? entry : MESSAGE_NEW(table_spec),
                           .is_listed = entry != NULL,
                           .after_scn = MAX(entry != NULL ? entry->after_scn : 0, tables->settings->after_scn),
                           .state = state};
    g_hash_table_insert(tables->by_name, quoted_table(state->schema, state->name), table);
    return table;
}

OracleTable *oracle_tables_get(OracleTables *tables, const char *schema, const char *name)
{
    g_autofree char *key = quoted_table(schema, name);
    OracleTable *table = g_hash_table_lookup(tables->by_name, key);

    return table != NULL ? table : add_table(tables, state_new(schema, name));
}

OracleTable *oracle_tables_find_writer(OracleTables *tables, const char *copy_label)
{
    GHashTableIter each;
    OracleTable *table = NULL;

    g_hash_table_iter_init(&each, tables->by_name);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (table->state->layout != NULL && strcmp(table->state->layout->label, copy_label) == 0) {
            return table;
        }
    }
    return NULL;
}

Pb__FeedTableState *oracle_tables_edit(OracleTables *tables, OracleTable *table)
{
    if (!table->is_dirty) {
        table->is_dirty = true;
        g_ptr_array_add(tables->dirty, table);
    }
    return table->state;
}

void oracle_tables_note_missed(OracleTables *tables, OracleTable *table, uint64_t scn)
{
    Pb__FeedTableState *state = oracle_tables_edit(tables, table);

    if (!state->has_missed) {
        log_info(tables->target->who, "skips the changes of %s, which is %s", table->label,
                 table->entry->skip ? "skipped in the configuration" : "neither in the configuration nor in the copy");
    }
    state->has_missed = true;
    state->missed_scn = MAX(state->missed_scn, scn);
}

void oracle_tables_reset(OracleTables *tables, OracleTable *table)
{
    Pb__FeedTableState *old = oracle_tables_edit(tables, table);

    table->state = state_new(old->schema, old->name);
    message_free(old);
}

bool oracle_tables_flush(OracleTables *tables, GError **error)
{
    while (tables->dirty->len > 0) {
        OracleTable *table = g_ptr_array_steal_index_fast(tables->dirty, 0);

        table->is_dirty = false;
        if (!tables->target->driver->feed->write_state(tables->target, table->state, error)) {
            return false;
        }
    }
    return true;
}

char *oracle_table_mapping(const OracleTable *table)
{
    const Pb__TableSpec *entry = table->entry;
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < entry->n_columns; i++) {
        g_string_append_printf(text, "%s %s",
                               i > 0               ? ","
                               : entry->lists_sent ? " columns"
                                                   : " exclude",
                               entry->columns[i]);
    }
    for (size_t i = 0; i < entry->n_map; i++) {
        g_string_append_printf(text, " map %s: %s", entry->map[i]->column, entry->map[i]->expression);
    }
    if (entry->target_schema[0] != '\0' || entry->target_name[0] != '\0') {
        g_string_append_printf(text, " target %s.%s", entry->target_schema,
                               entry->target_name[0] != '\0' ? entry->target_name : "*");
    }
    return g_string_free(text, FALSE);
}

bool oracle_table_hint_fill(const OracleTable *table, GError **error)
{
    return error_hint(error,
                      "fill the table from Oracle as of an SCN, and set that as after_scn of %s under feed.tables",
                      table->label);
}

bool oracle_table_check_missed(const OracleTable *table, uint64_t snapshot_scn, GError **error)
{
    const Pb__FeedTableState *state = table->state;

    if (!state->has_missed || MAX(table->after_scn, snapshot_scn) >= MAX(state->missed_scn, 1)) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "%s has missed changes up to SCN %" PRIu64 ", while it was skipped or not in the configuration",
              table->label, state->missed_scn);
    oracle_table_hint_fill(table, error);
    return error_hint(error, "or set `skip: true` for it");
}

bool oracle_tables_check_missed(const OracleTables *tables, GError **error)
{
    GHashTableIter each;
    const OracleTable *table = NULL;

    g_hash_table_iter_init(&each, tables->by_name);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (!table->entry->skip && (table->is_listed || table->state->layout != NULL) &&
            !oracle_table_check_missed(table, 0, error)) {
            return false;
        }
    }
    return true;
}

/* A spoke copies a table again when its map changes. A feed cannot be read again. */
static bool check_mapping(const OracleTable *table, const char *source, GError **error)
{
    const Pb__FeedTableState *state = table->state;
    g_autofree char *mapping = oracle_table_mapping(table);

    if (state->layout == NULL || table->entry->skip || strcmp(state->mapping, mapping) == 0 ||
        table->after_scn >= MAX(MAX(state->changed_scn, state->snapshot_scn), 1)) {
        return true;
    }
    g_autoptr(GString) row = quote_literal(g_string_new(NULL), source);

    quote_literal(g_string_append(quote_literal(g_string_append(row, ", "), state->schema), ", "), state->name);
    error_set(error, ERROR_PROBLEM, "the copy's rows of %s were written with%s, and the configuration now has%s",
              table->label, state->mapping[0] != '\0' ? state->mapping : " no map, target or exclusions",
              mapping[0] != '\0' ? mapping : " none of that for the copy");
    error_hint(
        error,
        "to keep the old settings, put them under feed.tables; once there are spokes, only those apply to the copy");
    error_hint(error,
               "to use the new ones for later changes, fix the existing rows yourself, and run on the copy: "
               "DELETE FROM trailhub.feed_tables WHERE (source, schema_name, table_name) = (%s)",
               row->str);
    return oracle_table_hint_fill(table, error);
}

OracleTables *oracle_tables_read(Target *target, const Pb__FeedSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) states = target->driver->feed->read_states(target, error);
    OracleTables *tables = g_new(OracleTables, 1);
    bool ok = states != NULL;

    *tables = (OracleTables){
        target, settings, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, oracle_table_free), g_ptr_array_new()};
    while (ok && states->len > 0) {
        ok = check_mapping(add_table(tables, g_ptr_array_steal_index_fast(states, 0)), target->source, error);
    }
    if (!ok) {
        g_clear_pointer(&tables, oracle_tables_free);
    }
    return tables;
}

void oracle_tables_free(OracleTables *tables)
{
    g_ptr_array_unref(tables->dirty);
    g_hash_table_unref(tables->by_name);
    g_free(tables);
}

Pb__Table *oracle_table_read_copy(const OracleTable *table, Target *target, GError **error)
{
    const Pb__TableSpec *entry = table->entry;
    g_autofree char *schema =
        name_in_copy(entry->target_schema[0] != '\0' ? entry->target_schema : table->state->schema);
    g_autofree char *name = name_in_copy(entry->target_name[0] != '\0' ? entry->target_name : table->state->name);

    return target->driver->feed->read_table(target, schema, name, error);
}

bool oracle_table_is_written(const OracleTable *table, const Pb__Table *in_copy)
{
    /* Oracle's schema TRAILHUB must not reach our own tables, nor PG_CATALOG the server's. */
    const bool is_reserved = strcmp(in_copy->schema, "trailhub") == 0 || g_str_has_prefix(in_copy->schema, "pg_") ||
                             strcmp(in_copy->schema, "information_schema") == 0;

    return !is_reserved && !table->entry->skip &&
           (table->is_listed || in_copy->oid != 0 || table->state->layout != NULL);
}

bool oracle_table_excludes(const OracleTable *table, const char *column)
{
    const Pb__TableSpec *entry = table->entry;

    return column_names_contain(entry->columns, entry->n_columns, column) != (bool)entry->lists_sent;
}

bool oracle_table_check_columns(const OracleTable *table, const FeedTable *feed, GError **error)
{
    const Pb__TableSpec *entry = table->entry;
    g_autofree char *mapping = oracle_table_mapping(table);

    if (!feed->has_schema || strcmp(mapping, table->state->mapping) == 0) {
        return true;
    }
    g_autoptr(Pb__Table) in_oracle = MESSAGE_NEW(table);
    for (size_t i = 0; i < feed->column_count; i++) {
        Pb__Column *column = MESSAGE_NEW(column);

        column->name = name_in_copy(feed->columns[i].name);
        MESSAGE_APPEND(in_oracle, columns, column);
    }
    for (size_t i = 0; i < entry->n_columns; i++) {
        if (!column_names_check(in_oracle, entry->columns[i], error)) {
            error_prefix(error, "%s: %s of %s: ", entry->columns_place, entry->lists_sent ? "columns" : "exclude",
                         table->label);
            return error_hint(error, "name only columns that the feed has, and run: trailhub reload");
        }
    }
    return true;
}

#include "ingest/copy/layout.h"

#include "ingest/value/convert.h"
#include "plan/table.h"
#include "plan/type_oids.h"
#include "postgres/catalog/column_names.h"
#include "proto/message.h"
#include "proto/record.h"

#include <xxhash.h>

typedef struct {
    Layout *layout;
    const OracleTable *oracle;
    const FeedTable *feed;
    const Pb__Table *in_copy;
} LayoutBuilder;

Pb__Column *layout_new_column(const FeedColumn *from)
{
    Pb__Column *column = MESSAGE_NEW(column);

    column->name = name_in_copy(from->name);
    column_set_feed_type(column, from);
    return column;
}

/* Takes over `column`. */
static void add_column(Layout *layout, Pb__Column *column, int from)
{
    column->attnum = (uint32_t)layout->table->n_columns + 1;
    MESSAGE_APPEND(layout->table, columns, column);
    g_array_append_val(layout->from, from);
}

/* `after` is a pattern for what must follow the name. */
static bool map_mentions(const Pb__Table *table, const char *name, const char *after)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *word = g_strdup_printf("(?<![\\w$])%s%s(?![\\w$])", escaped, after);

    for (size_t i = 0; i < table->n_map; i++) {
        if (g_regex_match_simple(word, table->map[i]->expression, G_REGEX_CASELESS, 0)) {
            return true;
        }
    }
    return false;
}

/* A map's input must not be rounded or cut to fit the column that takes the result. FEED_UNTYPED if that type holds any
 * value of its kind. */
static FeedType widest_type_like(const Pb__Column *stored)
{
    switch (stored->base_type_oid) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_NUMERIC:
        return FEED_DECIMAL;
    case OID_FLOAT4:
    case OID_FLOAT8:
        return FEED_DOUBLE;
    case OID_DATE:
    case OID_TIMESTAMP:
        return FEED_TIMESTAMP;
    case OID_TIMESTAMPTZ:
        return FEED_TIMESTAMP_WITH_ZONE;
    case OID_INTERVAL:
        return FEED_INTERVAL;
    case OID_BYTEA:
        return FEED_BINARY;
    case OID_TIME:
    case OID_TIMETZ:
    case OID_MONEY:
    case OID_NAME:
    case OID_CHAR:
        return FEED_STRING;
    default:
        return stored->base_typmod >= 0 ? FEED_STRING : FEED_UNTYPED;
    }
}

/* For a column that the map both reads and fills. `stored` may be NULL. */
static Pb__Column *overwritten_column(const Pb__Table *table, const FeedColumn *from, const Pb__Column *stored)
{
    if (from->type != FEED_UNTYPED || stored == NULL || map_mentions(table, stored->name, "\"?\\s*::\\s*text")) {
        return layout_new_column(from);
    }
    const FeedColumn widest = {.name = from->name, .type = widest_type_like(stored)};
    return widest.type != FEED_UNTYPED ? layout_new_column(&widest) : message_copy(stored);
}

/* Returns NULL if the changes need not carry the column. */
static Pb__Column *column_for(const LayoutBuilder *builder, int index, const char *name)
{
    const FeedColumn *from =
        index != NOT_IN_FEED ? &builder->feed->columns[index] : &(FeedColumn){.name = (char *)name};
    const Pb__Table *table = builder->layout->table;
    const Pb__Column *stored = column_named(builder->in_copy, name);

    if (oracle_table_excludes(builder->oracle, name) || table_is_unsent_column(builder->in_copy, name) ||
        (stored != NULL && stored->is_generated)) {
        return NULL;
    }
    if (table_mapped_column(table, name) != NULL) {
        return overwritten_column(table, from, stored);
    }
    if (stored != NULL) {
        return message_copy(stored);
    }
    if (builder->in_copy->oid == 0 || map_mentions(table, name, "")) {
        return layout_new_column(from);
    }
    g_array_append_vals(builder->layout->lacking, &index, index != NOT_IN_FEED);
    return NULL;
}

/* Without a schema, a feed's table has only the columns that its records have named since ingest started. A map still
 * needs the others, and discards need them in the same order. */
static void add_known_columns(const LayoutBuilder *builder, const Pb__Table *known, bool only_inputs)
{
    const Pb__Table *table = builder->layout->table;

    for (size_t i = 0; known != NULL && i < known->n_columns; i++) {
        const char *name = known->columns[i]->name;
        const bool is_wanted = (!only_inputs || map_mentions(table, name, "")) && column_named(table, name) == NULL;
        Pb__Column *column = is_wanted ? column_for(builder, NOT_IN_FEED, name) : NULL;

        /* With NOT NULL, the operator says that a column is the copy's own, and gets its default. */
        if (column != NULL && column->not_null && !known->columns[i]->not_null) {
            message_free(column);
        } else if (column != NULL) {
            add_column(builder->layout, column, NOT_IN_FEED);
        }
    }
}

static bool add_feed_columns(const LayoutBuilder *builder, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (uint32_t i = 0; i < builder->feed->column_count; i++) {
        const FeedColumn *from = &builder->feed->columns[i];
        char *name = name_in_copy(from->name);

        if (!g_hash_table_add(names, name)) {
            return error_set(error, ERROR_PROBLEM,
                             "two columns of %s begin with %s, and PostgreSQL keeps only that much of a name",
                             builder->oracle->label, name);
        }
        const Pb__Column *column = column_named(builder->layout->table, name);
        Pb__Column *added = column == NULL ? column_for(builder, (int)i, name) : NULL;
        if (column != NULL) {
            g_array_index(builder->layout->from, int, column->attnum - 1) = (int)i;
        } else if (added != NULL) {
            add_column(builder->layout, added, (int)i);
            column = added;
        }
        if (column != NULL && from->problem != NULL) {
            error_from_peer(error, ERROR_PROBLEM, from->problem);
            error_prefix(error, "the column %s of %s: ", name, builder->oracle->label);
            return error_hint(error, "to go on without the column, set `exclude` for %s under feed.tables",
                              builder->oracle->label);
        }
    }
    return true;
}

/* OpenLogReplicator may leave out each NULL. So a column that it has not named yet must not get the copy's default. */
static void add_unnamed_columns(const LayoutBuilder *builder)
{
    const Pb__Table *table = builder->layout->table;

    for (size_t i = 0; i < builder->in_copy->n_columns; i++) {
        const Pb__Column *stored = builder->in_copy->columns[i];

        if (!stored->not_null && !stored->is_generated && column_named(table, stored->name) == NULL &&
            table_mapped_column(table, stored->name) == NULL && !oracle_table_excludes(builder->oracle, stored->name)) {
            add_column(builder->layout, message_copy(stored), NOT_IN_FEED);
        }
    }
}

/* Returns the first of the names that the layout lacks, and then sets no key. */
static const char *set_key(Pb__Table *table, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++) {
        if (column_named(table, names->pdata[i]) == NULL) {
            return names->pdata[i];
        }
    }
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (column_names_contain((char *const *)names->pdata, names->len, table->columns[i]->name)) {
            MESSAGE_APPEND(table, key, i);
        }
    }
    return NULL;
}

/* The copy's key, in the feed's names. A map may rename one of its columns. */
static GPtrArray *key_of_copy(const LayoutBuilder *builder)
{
    const Pb__Table *table = builder->layout->table;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < builder->in_copy->n_key; i++) {
        const char *name = builder->in_copy->columns[builder->in_copy->key[i]]->name;
        const Pb__MappedColumn *mapped = column_named(table, name) == NULL ? table_mapped_column(table, name) : NULL;

        g_ptr_array_add(names, mapped != NULL ? g_ascii_strdown(mapped->expression, -1) : g_strdup(name));
    }
    return names;
}

static bool choose_key(const LayoutBuilder *builder, Pb__FeedFormat format, GError **error)
{
    const Pb__TableSpec *entry = builder->oracle->entry;
    Pb__Table *table = builder->layout->table;
    g_autoptr(GPtrArray) of_copy = key_of_copy(builder);
    g_autoptr(GPtrArray) of_feed = g_ptr_array_new_with_free_func(g_free);
    const char *unknown = set_key(table, &(GPtrArray){(void **)entry->key, (guint)entry->n_key});

    if (unknown != NULL) {
        error_set(error, ERROR_PROBLEM, "%s: the feed does not have the column %s of the key of %s", entry->key_place,
                  unknown, builder->oracle->label);
        return error_hint(error, "name Oracle's columns in `key`, in lower case, and do not exclude them");
    }
    if (table->n_key == 0 && set_key(table, of_copy) == NULL) {
        table->key_is_loose = builder->in_copy->key_is_loose;
    }
    for (size_t i = 0; i < builder->feed->key_count; i++) {
        g_ptr_array_add(of_feed, name_in_copy(builder->feed->columns[builder->feed->key[i]].name));
    }
    /* For a table without a key, GoldenGate lists all columns. Those may be NULL, and rows may be equal. */
    if (table->n_key == 0 && set_key(table, of_feed) == NULL) {
        table->key_is_loose = table->n_key > 0 && format == PB__FEED_FORMAT__GOLDENGATE;
    }
    if (table->key_is_loose && table->n_key == table->n_columns) {
        table->n_key = 0;
        table->key_is_loose = false;
    }
    return true;
}

void layout_build_bare(Layout *layout, const OracleTable *oracle, const Pb__Table *in_copy)
{
    Pb__Table *table = MESSAGE_NEW(table);

    *layout = (Layout){table, g_array_new(FALSE, FALSE, sizeof(int)), g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    table->schema = g_strdup(in_copy->schema);
    table->name = g_strdup(in_copy->name);
    table->label = g_strdup(in_copy->label);
    table->encoding = g_strdup("UTF8");
    table->source = MESSAGE_NEW(alias);
    table->source->schema = g_strdup(oracle->state->schema);
    table->source->name = name_in_copy(oracle->state->name);
    table->source->label = g_strdup(oracle->label);
}

static uint64_t hash_columns(const Pb__Table *table)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < table->n_columns; i++) {
        hash = XXH3_64bits_withSeed(table->columns[i]->name, strlen(table->columns[i]->name), hash);
    }
    return hash;
}

bool layout_build(Layout *layout, Pb__FeedFormat format, const OracleTable *oracle, const FeedTable *feed,
                  const Pb__Table *in_copy, GError **error)
{
    const LayoutBuilder builder = {layout, oracle, feed, in_copy};
    const bool may_omit_columns = !feed->has_schema && format != PB__FEED_FORMAT__DEBEZIUM;

    layout_build_bare(layout, oracle, in_copy);
    Pb__Table *table = layout->table;
    for (size_t i = 0; i < oracle->entry->n_map; i++) {
        MESSAGE_APPEND(table, map, (Pb__MappedColumn *)message_copy(oracle->entry->map[i]));
    }
    if (may_omit_columns) {
        add_known_columns(&builder, oracle->state->layout, false);
    }
    if (!add_feed_columns(&builder, error)) {
        return false;
    }
    if (may_omit_columns) {
        add_known_columns(&builder, in_copy, true);
    }
    if (format == PB__FEED_FORMAT__OPENLOGREPLICATOR && !feed->has_schema) {
        add_unnamed_columns(&builder);
    }
    table->column_hash = hash_columns(table);
    return choose_key(&builder, format, error);
}

Pb__Table *layout_as_it_was(const Pb__Table *table, uint64_t column_hash)
{
    g_autoptr(Pb__Table) earlier = message_copy(table);

    while (earlier->column_hash != column_hash && earlier->n_columns > 0 &&
           !table_has_in_key(earlier, (uint32_t)earlier->n_columns - 1)) {
        message_free(earlier->columns[--earlier->n_columns]);
        earlier->column_hash = hash_columns(earlier);
    }
    return earlier->column_hash == column_hash ? g_steal_pointer(&earlier) : NULL;
}

void layout_clear(Layout *layout)
{
    g_clear_pointer(&layout->table, message_free);
    g_clear_pointer(&layout->from, g_array_unref);
    g_clear_pointer(&layout->lacking, g_array_unref);
}

#include "target/sql/ddl/sql_plain_indexes.h"

#include "target/sql/value/source_type.h"
#include "target/table.h"

enum {
    MAX_LOOKUP_COLUMNS = 8
};

/* As PostgreSQL prints them. An index's list has no modifiers with parentheses, unless it has an expression. */
#define NAME "(?:\"(?:[^\"]|\"\")++\"|[^\" ,()]++)"
#define ITEM NAME "(?: " NAME "++)*+"
#define PLAIN_INDEX                                          \
    "^USING (?:btree|hash) \\((" ITEM "(?:, " ITEM ")*+)\\)" \
    "(?: INCLUDE \\(" NAME "(?:, " NAME ")*+\\))?(?: NULLS NOT DISTINCT)?(?: WITH \\([^()]*\\))?$"

static int64_t find_column(const Pb__Table *table, const char *spelled)
{
    g_autoptr(GString) name = g_string_new(spelled);

    if (spelled[0] == '"') {
        g_string_erase(g_string_truncate(name, name->len - 1), 0, 1);
        g_string_replace(name, "\"\"", "\"", 0);
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        if (strcmp(table->columns[i]->name, name->str) == 0) {
            return (int64_t)i;
        }
    }
    return -1;
}

GArray *sql_plain_index_columns(const Pb__Table *table, const Pb__IndexDefinition *index)
{
    g_autoptr(GRegex) plain = g_regex_new(PLAIN_INDEX, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) item = g_regex_new("(" NAME ")(?: " NAME "++)*+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) whole = NULL;
    g_autoptr(GMatchInfo) each = NULL;
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    /* A constraint's own definition has another form. */
    if (!g_regex_match(plain, index->lenient[0] != '\0' ? index->lenient : index->definition, 0, &whole)) {
        return NULL;
    }
    g_autofree char *list = g_match_info_fetch(whole, 1);
    for (g_regex_match(item, list, 0, &each); g_match_info_matches(each); g_match_info_next(each, NULL)) {
        g_autofree char *name = g_match_info_fetch(each, 1);
        const int64_t found = find_column(table, name);

        if (found < 0) {
            return NULL;
        }
        g_array_append_vals(columns, &(uint32_t){(uint32_t)found}, 1);
    }
    return g_steal_pointer(&columns);
}

/* Whether the target's unique index would accept all that the source's does, and at every moment. */
static bool may_be_unique(const Dialect *dialect, const Pb__Table *table, const Pb__IndexDefinition *index,
                          const GArray *columns)
{
    bool may_have_nulls = false;

    for (guint i = 0; i < columns->len; i++) {
        may_have_nulls |= !table->columns[index_at(columns, i)]->not_null;
    }
    return index->is_unique && index->obstacle[0] == '\0' && strstr(index->definition, " DEFERRABLE") == NULL &&
           !(dialect->ddl->unique_compares_nulls && columns->len > 1 && may_have_nulls);
}

/* How well a column serves to find a row, the best first. */
typedef enum {
    LOOKUP_MANY_VALUES,
    LOOKUP_LARGE_VALUES,
    LOOKUP_FEW_VALUES,
} LookupRank;

static LookupRank lookup_rank(const Pb__Column *column)
{
    const SourceType type = source_type_of(column);

    if (type.logical == LOGICAL_BOOLEAN || column->is_enum) {
        return LOOKUP_FEW_VALUES;
    }
    const bool is_large =
        type.logical == LOGICAL_BINARY || (type.logical == LOGICAL_OTHER && type.max_characters == UNLIMITED);
    return is_large ? LOOKUP_LARGE_VALUES : LOOKUP_MANY_VALUES;
}

static void add_lookup_columns(Pb__SqlLayoutIndex *index, const Pb__Table *table, LookupRank rank, size_t most)
{
    for (size_t i = 0; i < table->n_columns && index->n_attnums < most; i++) {
        if (lookup_rank(table->columns[i]) == rank) {
            MESSAGE_APPEND(index, attnums, table->columns[i]->attnum);
        }
    }
}

/* Without a key, a row is found by all of its columns. The index has a large one only if there is none better. */
static Pb__SqlLayoutIndex *lookup_index(const Pb__Table *table)
{
    Pb__SqlLayoutIndex *index = MESSAGE_NEW(sql_layout_index);

    for (size_t i = 0; i < table->n_key; i++) {
        MESSAGE_APPEND(index, attnums, table->columns[table->key[i]]->attnum);
    }
    if (table->n_key == 0) {
        add_lookup_columns(index, table, LOOKUP_MANY_VALUES, MAX_LOOKUP_COLUMNS);
        add_lookup_columns(index, table, LOOKUP_LARGE_VALUES, 1);
        add_lookup_columns(index, table, LOOKUP_FEW_VALUES, MAX_LOOKUP_COLUMNS);
    }
    return index;
}

void sql_plain_indexes_add(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition,
                           Pb__SqlLayout *layout)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        g_autoptr(GArray) columns = sql_plain_index_columns(table, definition->indexes[i]);

        if (columns == NULL) {
            continue;
        }
        Pb__SqlLayoutIndex *index = MESSAGE_NEW(sql_layout_index);
        index->oid = definition->indexes[i]->oid;
        index->is_unique = may_be_unique(dialect, table, definition->indexes[i], columns);
        for (guint k = 0; k < columns->len; k++) {
            MESSAGE_APPEND(index, attnums, table->columns[index_at(columns, k)]->attnum);
        }
        MESSAGE_APPEND(layout, indexes, index);
    }
    if (!layout->has_firm_key) {
        MESSAGE_APPEND(layout, indexes, lookup_index(table));
    }
}

void sql_plain_indexes_keep(const Pb__SqlLayout *previous, const Pb__TableDefinition *partial, Pb__SqlLayout *layout)
{
    for (size_t i = 0; i < previous->n_indexes; i++) {
        const uint32_t oid = previous->indexes[i]->oid;
        bool is_dropped = false;

        /* An index that the source does not enforce for a table's children has the complement of its OID. */
        for (size_t k = 0; k < partial->n_dropped_indexes; k++) {
            is_dropped |= partial->dropped_indexes[k] == oid || partial->dropped_indexes[k] == ~oid;
        }
        if (!is_dropped) {
            MESSAGE_APPEND(layout, indexes, (Pb__SqlLayoutIndex *)message_copy(previous->indexes[i]));
        }
    }
}

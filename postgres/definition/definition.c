#include "postgres/definition/definition.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/definition/column_definitions.sql.h"
#include "postgres/definition/index_definitions.sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/required_objects.h"
#include "postgres/definition/row_security.h"
#include "postgres/definition/row_security.sql.h"
#include "postgres/definition/sequences.h"
#include "postgres/definition/sequences.sql.h"
#include "proto/message.h"

/* The columns of index_definitions.sql. */
enum {
    INDEX_NAME,
    INDEX_IS_CONSTRAINT,
    INDEX_IS_UNIQUE,
    INDEX_DEFINITION,
    INDEX_LENIENT,
    INDEX_TREE,
    INDEX_FOLDS_CASE,
    INDEX_MAY_HAVE_NEEDS,
    INDEX_OID,
    INDEX_COLUMNS
};

/* Notes why a target cannot generate the column as the source does. The target must not learn the names of excluded
 * columns. */
static void check_inputs(const Pb__Table *table, Pb__ColumnDefinition *column)
{
    for (size_t i = 0; i < column->n_inputs; i++) {
        if (table_excludes(table, column->inputs[i])) {
            message_take_text(&column->obstacle,
                              g_strdup("it reads a column that is excluded; exclude both or neither"));
            message_take_text(&column->generation, g_strdup("NULL"));
            message_clear_texts(&column->inputs, &column->n_inputs);
        } else if (table_mapped_column(table, column->inputs[i]) != NULL) {
            message_take_text(&column->obstacle, g_strdup_printf("it reads %s, which is mapped", column->inputs[i]));
        }
    }
}

static void project_columns(Pb__TableDefinition *definition, const Pb__Table *table)
{
    const bool has_children = table_has_unconstrained_children(table);
    size_t kept = 0;

    for (size_t i = 0; i < definition->n_columns; i++) {
        Pb__ColumnDefinition *column = definition->columns[i];
        if (table_excludes(table, column->name)) {
            message_free(column);
            continue;
        }
        if (table_mapped_column(table, column->name) != NULL) {
            message_take_text(&column->generation, NULL);
            message_clear_texts(&column->inputs, &column->n_inputs);
        }
        column->not_null = column->not_null && (!has_children || column->identity[0] != '\0');
        check_inputs(table, column);
        definition->columns[kept++] = column;
    }
    definition->n_columns = kept;
    required_objects_find_base_types(definition, definition->columns, definition->n_columns);
}

/* Adds the names of the index's columns. Returns false if one of them is excluded. */
static bool name_columns(const Pb__TableDefinition *definition, const Pb__Table *table, char *numbers,
                         Pb__IndexDefinition *index)
{
    bool are_sent = true;

    while (*numbers != '\0') {
        const uint64_t attnum = g_ascii_strtoull(numbers, &numbers, 10);
        for (size_t i = 0; i < definition->n_columns; i++) {
            const Pb__ColumnDefinition *column = definition->columns[i];
            if (column->attnum == attnum) {
                MESSAGE_APPEND(index, columns, g_strdup(column->name));
                are_sent = are_sent && !table_excludes(table, column->name);
            }
        }
    }
    return are_sent;
}

/* Makes a unique index an ordinary one. It gets another OID, so that a spoke replaces the index that it built before
 * the table had children. */
static void stop_enforcing(Pb__IndexDefinition *index)
{
    index->oid = ~index->oid;
    index->is_constraint = index->is_unique = false;
    message_take_text(&index->definition, g_strdup(index->lenient));
    message_take_text(&index->lenient, NULL);
}

/* Adds the index to the definition, and returns it. Returns NULL if it is on an excluded column. */
static Pb__IndexDefinition *take_index(Pb__TableDefinition *definition, const Pb__Table *table, const Rows *rows,
                                       int row)
{
    Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);

    if (!name_columns(definition, table, rows_text(rows, row, INDEX_COLUMNS), index)) {
        message_free(index);
        return NULL;
    }
    MESSAGE_APPEND(definition, indexes, index);
    index->oid = (uint32_t)rows_integer(rows, row, INDEX_OID);
    index->name = rows_copy(rows, row, INDEX_NAME);
    index->is_constraint = rows_bool(rows, row, INDEX_IS_CONSTRAINT);
    index->is_unique = rows_bool(rows, row, INDEX_IS_UNIQUE);
    index->definition = rows_copy(rows, row, INDEX_DEFINITION);
    index->lenient = rows_copy(rows, row, INDEX_LENIENT);
    if (index->lenient[0] != '\0' && table_has_unconstrained_children(table)) {
        stop_enforcing(index);
    }
    for (size_t i = 0; index->lenient[0] != '\0' && i < index->n_columns; i++) {
        if (table_mapped_column(table, index->columns[i]) != NULL) {
            message_take_text(&index->obstacle, g_strdup("it is on a column that is mapped"));
        }
    }
    return index;
}

static bool find_locale_use(Database *database, const Rows *rows, int row, Pb__IndexDefinition *index, GError **error)
{
    if (index->lenient[0] == '\0') {
        return true;
    }
    index->locale_use = (rows_bool(rows, row, INDEX_FOLDS_CASE) ? USES_CASING : 0) |
                        (strstr(index->lenient, " COLLATE ") != NULL ? USES_COLLATION : 0);
    const bool ok = locale_find_use(database, rows_text(rows, row, INDEX_TREE), &index->locale_use, error);
    /* Library versions are ignored: they differ in few characters, and an index that refuses a row stops the spoke with
     * a clear error. */
    index->locale_use &= ~(uint32_t)USES_LIBRARY;
    return ok;
}

/* Adds the names of the indexes that are left out to the array parameter `skipped`. */
static bool read_indexes(Database *database, Pb__TableDefinition *definition, const Pb__Table *table, GString *skipped,
                         Requirements *requirements, GError **error)
{
    g_autoptr(Rows) rows =
        rows_from_result(database_query_prepared(database, INDEX_DEFINITIONS_SQL, PARAMETERS(table->label), error));
    bool ok = rows != NULL;

    for (int row = 0; ok && row < rows_count(rows); row++) {
        Pb__IndexDefinition *index = take_index(definition, table, rows, row);
        if (index == NULL) {
            array_add(skipped, rows_text(rows, row, INDEX_NAME));
            continue;
        }
        ok = find_locale_use(database, rows, row, index, error);
        requirements->may_have_needs |= rows_bool(rows, row, INDEX_MAY_HAVE_NEEDS);
        requirements->locale_use |= index->locale_use;
    }
    return ok;
}

/* Finds the extension that owns the table. A table that has another name on the targets is an ordinary table there. */
static bool read_extension(Database *database, Pb__TableDefinition *definition, const Pb__Table *table,
                           Requirements *requirements, GError **error)
{
    g_autoptr(PGresult) owner = database_query_prepared(
        database,
        "SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid "
        "WHERE classid = 'pg_class'::regclass AND objid = $1 AND objsubid = 0 AND deptype = 'e'",
        PARAMETERS(bigint(table->oid).text), error);

    if (PQntuples(owner) > 0 && table->routing->target == NULL) {
        definition->extension = result_copy(owner, 0, 0);
        requirements->may_have_needs = true;
    }
    return owner != NULL;
}

typedef enum {
    READ_COLUMNS,
    READ_INDEXES, /* and the columns */
    READ_SOURCE,  /* all that, and its extension and row security */
} DefinitionExtent;

static Pb__TableDefinition *read_table(Database *database, const Pb__Table *table, DefinitionExtent extent,
                                       GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    g_autoptr(GString) excluded = array_new();
    g_autoptr(GString) skipped_indexes = array_new();
    Requirements requirements = {0};

    for (size_t i = 0; i < table->routing->n_excluded; i++) {
        array_add(excluded, table->routing->excluded[i]->name);
    }
    if (!column_definitions_read(database, table->label, &definition->columns, &definition->n_columns, &requirements,
                                 error) ||
        (extent >= READ_INDEXES && !read_indexes(database, definition, table, skipped_indexes, &requirements, error)) ||
        (extent == READ_SOURCE && (!read_extension(database, definition, table, &requirements, error) ||
                                   (definition->row_security = row_security_read(database, table, error)) == NULL)) ||
        (requirements.may_have_needs &&
         !required_objects_read(database, table->label, excluded->str, skipped_indexes->str, definition, &requirements,
                                error))) {
        return NULL;
    }
    project_columns(definition, table);
    if (requirements.locale_use != 0) {
        definition->locale = locale_read(database, error);
    }
    return requirements.locale_use == 0 || definition->locale != NULL ? g_steal_pointer(&definition) : NULL;
}

static char *regclass_literal(const char *label)
{
    return g_string_free(g_string_append(quote_literal(g_string_new(NULL), label), "::regclass"), FALSE);
}

/* Takes over `found`. Rewrites the defaults to use the names that the sequences have on the target. */
static void add_sequences(Pb__TableDefinition *definition, const Pb__Table *table, Pb__Sequences *found)
{
    for (size_t i = 0; i < found->n_sequences; i++) {
        const Pb__Sequence *sequence = found->sequences[i];
        g_autofree char *label = quoted_table(sequence->schema, sequence->name);
        g_autofree char *from = regclass_literal(sequence->label);
        g_autofree char *to = regclass_literal(label);
        for (size_t k = 0; table->routing->target != NULL && k < definition->n_columns; k++) {
            GString *text = g_string_new(definition->columns[k]->default_value);
            g_string_replace(text, from, to, 0);
            message_take_text(&definition->columns[k]->default_value, g_string_free(text, FALSE));
        }
        MESSAGE_APPEND(definition, sequences, (Pb__Sequence *)message_copy(sequence));
    }
    message_free(found);
}

static bool may_have_sequences(const Pb__TableDefinition *definition)
{
    bool may = false;

    for (size_t i = 0; i < definition->n_columns; i++) {
        may = may || definition->columns[i]->identity[0] != '\0' || definition->columns[i]->default_value[0] != '\0';
    }
    return may;
}

Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = read_table(database, table, READ_SOURCE, error);

    if (definition == NULL || !may_have_sequences(definition)) {
        return g_steal_pointer(&definition);
    }
    Pb__Sequences *found = sequences_find(database, (Pb__Table *const *)&table, 1, NULL, error);
    if (found == NULL) {
        return NULL;
    }
    add_sequences(definition, table, found);
    return sequences_read_values(database, definition->sequences, definition->n_sequences, "", error)
               ? g_steal_pointer(&definition)
               : NULL;
}

Pb__TableDefinition *definition_read_own(Database *database, const Pb__Table *table, GError **error)
{
    return read_table(database, table, READ_INDEXES, error);
}

Pb__TableDefinition *definition_read_columns(Database *database, const Pb__Table *table, GError **error)
{
    return read_table(database, table, READ_COLUMNS, error);
}

bool definition_read_description(Database *database, uint32_t oid, Description *description, GError **error)
{
    const Bigint table = bigint(oid);
    g_autofree char *tables = g_strdup_printf("{%u}", oid);

    return rows_query(database, COLUMN_DEFINITIONS_SQL, PARAMETERS(table.text), &description->column_definitions,
                      error) &&
           rows_query(database, INDEX_DEFINITIONS_SQL, PARAMETERS(table.text), &description->index_definitions,
                      error) &&
           rows_query(database, ROW_SECURITY_SQL, PARAMETERS(table.text), &description->row_security, error) &&
           rows_query(database, SEQUENCES_SQL, PARAMETERS(tables, "{}", "{}"), &description->sequences, error);
}

Pb__TableDefinition *definition_from(const Pb__Table *table, const Description *description)
{
    Pb__TableDefinition *definition = MESSAGE_NEW(table_definition);

    column_definitions_from(description->column_definitions, &definition->columns, &definition->n_columns);
    for (int row = 0; row < rows_count(description->index_definitions); row++) {
        take_index(definition, table, description->index_definitions, row);
    }
    project_columns(definition, table);
    definition->row_security = row_security_from(description->row_security, table);
    add_sequences(definition, table, sequences_from(description->sequences, (Pb__Table *const *)&table, 1));
    for (size_t i = 0; i < definition->n_sequences; i++) {
        definition->sequences[i]->is_readable = false;
    }
    return definition;
}

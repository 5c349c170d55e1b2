#include "target/postgres/ddl/generated_checksums.h"

#include "plan/row_digest.h"
#include "plan/table.h"
#include "postgres/client/copy.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/locale.h"
#include "target/postgres/ddl/generated_columns.h"

typedef struct {
    const Pb__ColumnDefinition *definition;
    size_t index; /* in a row */
    Pb__Digest sent;
    Pb__Digest generated;
} ChecksumColumn;

struct GeneratedChecksums {
    const Pb__Table *table;
    GArray *columns;
    bool is_partitioned;
};

/* Adds the column if the target generates it, and if the same expression could still give other values there. */
static bool choose_column(GeneratedChecksums *checksums, Target *target, const Pb__TableDefinition *source,
                          size_t index, GError **error)
{
    const Pb__Column *sent = checksums->table->columns[index];
    const Pb__ColumnDefinition *column = sent->is_generated ? definition_find_column(source, sent->name) : NULL;

    if (column == NULL || (column->functions[0] == '\0' && (column->locale_use & USES_LIBRARY) == 0)) {
        return true;
    }
    g_autoptr(PGresult) generates =
        pg_query(target,
                 "SELECT relkind = 'p' FROM pg_attribute JOIN pg_class c ON c.oid = attrelid "
                 "WHERE attrelid = $1::regclass AND attname = $2 AND attgenerated <> ''",
                 PARAMETERS(checksums->table->label, column->name), error);
    if (PQntuples(generates) > 0) {
        checksums->is_partitioned = result_bool(generates, 0, 0);
        g_array_append_vals(checksums->columns, &(ChecksumColumn){column, index, PB__DIGEST__INIT, PB__DIGEST__INIT},
                            1);
    }
    return generates != NULL;
}

GeneratedChecksums *generated_checksums_new(Target *target, const Pb__Table *table, const Pb__TableDefinition *source,
                                            GError **error)
{
    GeneratedChecksums *checksums = g_new(GeneratedChecksums, 1);

    *checksums = (GeneratedChecksums){table, g_array_new(FALSE, FALSE, sizeof(ChecksumColumn)), false};
    for (size_t i = 0; checksums != NULL && i < table->n_columns; i++) {
        if (!choose_column(checksums, target, source, i, error)) {
            g_clear_pointer(&checksums, generated_checksums_free);
        }
    }
    return checksums;
}

void generated_checksums_free(GeneratedChecksums *checksums)
{
    g_array_unref(checksums->columns);
    g_free(checksums);
}

static void add_value(Pb__Digest *digest, const Value *value)
{
    digest_add(digest, XXH3_128bits_withSeed(value->text, value->length, value->kind));
}

void generated_checksums_add(GeneratedChecksums *checksums, const Value *row)
{
    for (guint i = 0; i < checksums->columns->len; i++) {
        ChecksumColumn *column = &g_array_index(checksums->columns, ChecksumColumn, i);
        add_value(&column->sent, &row[column->index]);
    }
}

static bool add_generated(void *context, const Value *values, GError **error G_GNUC_UNUSED)
{
    GArray *columns = context;

    for (guint i = 0; i < columns->len; i++) {
        add_value(&g_array_index(columns, ChecksumColumn, i).generated, &values[i]);
    }
    return true;
}

static bool refuse(const Pb__Table *table, const Pb__ColumnDefinition *column, GError **error)
{
    g_autofree char *name = quoted_identifier(column->name);

    error_set(error, ERROR_PROBLEM, "the target generates other values in the column %s of %s than the source has",
              name, table->label);
    /* An UPDATE computes a generated column again only if it sets one of its inputs. */
    if (table_is_unsent_column(table, column->name) && !column->is_virtual && column->n_inputs > 0) {
        g_autofree char *input = quoted_identifier(column->inputs[column->n_inputs - 1]);
        error_hint(error,
                   "if the source's rows are older than a function, search configuration or locale that the column "
                   "uses, compute them again; on the source: UPDATE %s SET %s = %s",
                   table_source(table).label, input, input);
    }
    return generated_hint_stop(table, column, error);
}

bool generated_checksums_check(GeneratedChecksums *checksums, Target *target, GError **error)
{
    const Pb__Table *table = checksums->table;
    g_autoptr(GString) sql = g_string_new("COPY (SELECT ");

    if (checksums->columns->len == 0) {
        return true;
    }
    for (guint i = 0; i < checksums->columns->len; i++) {
        quote_identifier(g_string_append(sql, i > 0 ? ", " : ""),
                         g_array_index(checksums->columns, ChecksumColumn, i).definition->name);
    }
    g_string_append_printf(sql, " FROM %s%s) TO STDOUT (ENCODING ", checksums->is_partitioned ? "" : "ONLY ",
                           table->label);
    quote_literal(sql, table->encoding);
    bool ok =
        pg_wait(target, error) != NULL && copy_read(pg_database(target), g_string_append_c(sql, ')')->str,
                                                    checksums->columns->len, add_generated, checksums->columns, error);
    for (guint i = 0; ok && i < checksums->columns->len; i++) {
        const ChecksumColumn *column = &g_array_index(checksums->columns, ChecksumColumn, i);
        ok = digest_equal(&column->sent, &column->generated) || refuse(table, column->definition, error);
    }
    return ok;
}

#include "postgres/definition/sequences.h"

#include "plan/capture_config.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/definition/sequences.sql.h"
#include "proto/message.h"

#include <inttypes.h>

enum {
    SCHEMA,
    NAME,
    LABEL,
    TIE,
    RELATION,
    COLUMN,
    TYPE,
    INCREMENT,
    MINIMUM,
    MAXIMUM,
    START,
    CYCLES,
    IS_READABLE,
    DRAWING_RELATION,
    DRAWING_COLUMN
};

/* `table` is NULL for a sequence that only the configuration lists. */
static Pb__Sequence *read_sequence(const Rows *rows, int row, const Pb__Table *table, Pb__Sequence__Tie tie, int column)
{
    Pb__Sequence *sequence = MESSAGE_NEW(sequence);

    sequence->tie = tie;
    /* An owned sequence is in its owner's schema. */
    sequence->schema =
        g_strdup(table != NULL && sequence->tie < PB__SEQUENCE__TIE__LISTED ? table_target(table).schema
                                                                            : rows_text(rows, row, SCHEMA));
    sequence->name = rows_copy(rows, row, NAME);
    sequence->label = rows_copy(rows, row, LABEL);
    sequence->table = g_strdup(table != NULL ? table_target(table).label : "");
    sequence->column = rows_copy(rows, row, column);
    sequence->type = rows_copy(rows, row, TYPE);
    sequence->increment = rows_integer(rows, row, INCREMENT);
    sequence->min = rows_integer(rows, row, MINIMUM);
    sequence->max = rows_integer(rows, row, MAXIMUM);
    sequence->start = rows_integer(rows, row, START);
    sequence->cycles = rows_bool(rows, row, CYCLES);
    sequence->is_readable = rows_bool(rows, row, IS_READABLE);
    return sequence;
}

static bool is_sent(const Pb__Table *table, const char *column)
{
    return !table_excludes(table, column) && table_mapped_column(table, column) == NULL;
}

Pb__Sequences *sequences_from(const Rows *rows, Pb__Table *const *tables, size_t count)
{
    g_autoptr(GHashTable) by_oid = tables_by_oid(&(Pb__Plan){.tables = (Pb__Table **)tables, .n_tables = count});
    Pb__Sequences *found = MESSAGE_NEW(sequences);

    for (int row = 0; row < rows_count(rows); row++) {
        const Pb__Table *table = rows_look_up(by_oid, rows, row, RELATION);
        const Pb__Table *drawing = rows_look_up(by_oid, rows, row, DRAWING_RELATION);
        const bool is_hidden = table != NULL && !is_sent(table, rows_text(rows, row, COLUMN));
        const bool is_drawn = drawing != NULL && is_sent(drawing, rows_text(rows, row, DRAWING_COLUMN));

        if (is_hidden && !is_drawn) {
            continue;
        }
        /* If its owner is not sent, the spokes identify it by the column whose default uses it. */
        Pb__Sequence *sequence =
            is_hidden ? read_sequence(rows, row, drawing, PB__SEQUENCE__TIE__USED, DRAWING_COLUMN)
                      : read_sequence(rows, row, table, (Pb__Sequence__Tie)rows_integer(rows, row, TIE), COLUMN);
        if (is_drawn) {
            sequence->drawing_table = g_strdup(table_target(drawing).label);
            sequence->drawing_column = rows_copy(rows, row, DRAWING_COLUMN);
        }
        MESSAGE_APPEND(found, sequences, sequence);
    }
    return found;
}

Pb__Sequences *sequences_find(Database *database, Pb__Table *const *tables, size_t count, const Pb__Spec *spec,
                              GError **error)
{
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();

    for (size_t i = 0; i < count; i++) {
        array_add_number(oids, tables[i]->problem[0] == '\0' ? tables[i]->oid : 0);
    }
    for (size_t i = 0; spec != NULL && i < spec->n_sequences; i++) {
        array_add(schemas, spec->sequences[i]->schema);
        array_add(names, spec->sequences[i]->name);
    }
    g_autoptr(Rows) rows = rows_from_result(
        database_query_prepared(database, SEQUENCES_SQL, PARAMETERS(oids->str, schemas->str, names->str), error));
    return rows != NULL ? sequences_from(rows, tables, count) : NULL;
}

bool sequences_read_values(Database *database, Pb__Sequence *const *sequences, size_t count, const char *prelude,
                           GError **error)
{
    for (size_t next = 0; next < count;) {
        g_autoptr(GString) sql = g_string_new(prelude);
        unsigned taken = 0;

        /* pg_sequence_last_value() returns nothing for a sequence that has been set but not used since. */
        for (; next < count && taken < SEQUENCES_AT_ONCE; next++) {
            if (sequences[next]->is_readable) {
                g_string_append_printf(sql, "%sSELECT %zu, last_value, is_called FROM %s",
                                       taken++ > 0 ? " UNION ALL " : "", next, sequences[next]->label);
            }
        }
        g_autoptr(PGresult) rows = taken > 0 ? database_query(database, sql->str, NULL, error) : NULL;
        if (taken > 0 && rows == NULL) {
            return false;
        }
        for (int row = 0; row < PQntuples(rows); row++) {
            Pb__Sequence *sequence = sequences[result_integer(rows, row, 0)];
            sequence->value = result_integer(rows, row, 1);
            sequence->is_called = result_bool(rows, row, 2);
        }
    }
    return true;
}

char *sequence_options(const Pb__Sequence *sequence)
{
    return g_strdup_printf("INCREMENT %" PRId64 " MINVALUE %" PRId64 " MAXVALUE %" PRId64 " START %" PRId64 " %sCYCLE",
                           sequence->increment, sequence->min, sequence->max, sequence->start,
                           sequence->cycles ? "" : "NO ");
}

char *sequence_grants(const Pb__Sequence *sequence, const Database *database)
{
    g_autofree char *user = quoted_identifier(PQuser(database->connection));
    g_autofree char *schema = quoted_identifier(sequence->schema);

    return g_strdup_printf("GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %s", schema, user, sequence->label,
                           user);
}

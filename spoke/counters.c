#include "spoke/counters.h"

#include "base/log.h"
#include "postgres/quote.h"
#include "postgres/sequences.h"
#include "proto/message.h"
#include "spoke/counters.sql.h"
#include "spoke/migration.h"

#include <inttypes.h>

enum {
    PLACE,
    LABEL,
    TYPE,
    INCREMENT,
    MINIMUM,
    MAXIMUM,
    CYCLES,
    MAY_SET,
    IS_OURS,
    NAME
};

static PGresult *find_own(Ledger *ledger, Pb__Sequence *const *sequences, size_t count, GError **error)
{
    g_autoptr(GString) tables = array_new();
    g_autoptr(GString) columns = array_new();
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) ownership = array_new();
    Database *database = pipeline_drain(ledger->pipeline, error);

    for (size_t i = 0; i < count; i++) {
        array_add(tables, sequences[i]->table);
        array_add(ownership, sequences[i]->tie <= PB__SEQUENCE__TIE__IDENTITY ? "true" : "false");
        array_add(columns, sequences[i]->column);
        array_add(schemas, sequences[i]->schema);
        array_add(names, sequences[i]->name);
    }
    return database != NULL
               ? database_query_often(database, COUNTERS_SQL,
                                      PARAMETERS(tables->str, columns->str, schemas->str, names->str, ownership->str),
                                      error)
               : NULL;
}

static bool create(Ledger *ledger, const Pb__Sequence *sequence, Migration *migration, GError **error)
{
    g_autofree char *schema = quoted_identifier(sequence->schema);
    g_autofree char *name = quoted_table(sequence->schema, sequence->name);
    g_autofree char *options = sequence_options(sequence);
    g_autoptr(PGresult) found =
        ledger_query(ledger, "SELECT FROM pg_namespace WHERE nspname = $1", PARAMETERS(sequence->schema), error);

    if (PQntuples(found) == 0) {
        migration_add(migration, STEP_REQUIRED, "CREATE SCHEMA IF NOT EXISTS %s", schema);
    }
    migration_add(migration, STEP_REQUIRED, "CREATE SEQUENCE %s AS %s %s", name, sequence->type, options);
    return found != NULL && ledger_note_created(ledger, "sequence", sequence->schema, sequence->name, error);
}

static bool is_alike(const Pb__Sequence *sequence, const PGresult *own, int row)
{
    return sequence->increment == result_integer(own, row, INCREMENT) &&
           sequence->min == result_integer(own, row, MINIMUM) && sequence->max == result_integer(own, row, MAXIMUM) &&
           sequence->cycles == result_bool(own, row, CYCLES);
}

static bool add_alterations(Migration *migration, const Pb__Sequence *sequence, const PGresult *own, int row)
{
    const bool is_renamed =
        sequence->tie == PB__SEQUENCE__TIE__OWNED && strcmp(sequence->name, PQgetvalue(own, row, NAME)) != 0;
    const bool is_altered = !is_alike(sequence, own, row);

    if (is_altered) {
        g_autofree char *options = sequence_options(sequence);

        migration_add(migration, STEP_OPTIONAL, "ALTER SEQUENCE %s AS %s %s", PQgetvalue(own, row, LABEL),
                      sequence->type, options);
    }
    if (is_renamed) {
        g_autofree char *name = quoted_identifier(sequence->name);

        migration_add(migration, STEP_OPTIONAL, "ALTER SEQUENCE %s RENAME TO %s", PQgetvalue(own, row, LABEL), name);
    }
    return is_altered || is_renamed;
}

/* Creates the missing ones that are listed, and gives a spoke's own the source's options and names. Sets `*has_changed`
 * if it does either. */
static bool align(Ledger *ledger, Pb__Sequence *const *sequences, size_t count, const PGresult *own, bool *has_changed,
                  GError **error)
{
    g_autoptr(Migration) migration = migration_new("a sequence");
    bool sound = true;
    int row = 0;

    for (size_t i = 0; sound && i < count; i++) {
        const bool is_there = row < PQntuples(own) && result_integer(own, row, PLACE) == (int64_t)i;
        if (!is_there && sequences[i]->tie == PB__SEQUENCE__TIE__LISTED) {
            *has_changed = true;
            sound = create(ledger, sequences[i], migration, error);
        } else if (is_there && result_bool(own, row, IS_OURS) && !*ledger->halts_on_ddl) {
            *has_changed = add_alterations(migration, sequences[i], own, row) || *has_changed;
        }
        row += is_there;
    }
    return sound && migration_run(migration, ledger, error);
}

/* Whether it stands before the source's, in its own direction. Then that state is within its bounds. */
static bool catch_up(Pb__Sequence *own, const Pb__Sequence *source)
{
    const int64_t value = CLAMP(source->value, own->min, own->max);
    const bool is_past = own->increment > 0 ? source->value > own->max : source->value < own->min;
    const bool is_called = is_past || (source->is_called && value == source->value);
    const bool is_behind =
        own->value == value ? is_called && !own->is_called : (own->increment > 0) == (own->value < value);

    own->value = value;
    own->is_called = is_called;
    return is_behind && (own->increment > 0) == (source->increment > 0);
}

static Pb__Sequences *describe_own(const Ledger *ledger, Pb__Sequence *const *sequences, const PGresult *rows)
{
    Pb__Sequences *all = MESSAGE_NEW(sequences);

    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Sequence *own = MESSAGE_NEW(sequence);
        own->label = result_copy(rows, row, LABEL);
        own->increment = result_integer(rows, row, INCREMENT);
        own->min = result_integer(rows, row, MINIMUM);
        own->max = result_integer(rows, row, MAXIMUM);
        own->is_readable = sequences[result_integer(rows, row, PLACE)]->is_readable && result_bool(rows, row, MAY_SET);
        if (!result_bool(rows, row, MAY_SET)) {
            log_info(ledger->who, "leaves the sequence %s behind the source's, for want of SELECT and UPDATE on it",
                     own->label);
        }
        MESSAGE_APPEND(all, sequences, own);
    }
    return all;
}

/* A rollback gives up the locks, and leaves the values. */
static bool set_values(Ledger *ledger, Pb__Sequence *const *sequences, const PGresult *rows, GError **error)
{
    g_autoptr(Pb__Sequences) all = describe_own(ledger, sequences, rows);
    g_autoptr(GString) sql = g_string_new(NULL);

    if (!ledger_execute(ledger, "SAVEPOINT counters", NULL, error) ||
        !sequences_read_values(ledger->database, all->sequences, all->n_sequences, "", error)) {
        return false;
    }
    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Sequence *own = all->sequences[row];
        g_autofree char *label = quoted_literal(own->label);
        if (own->is_readable && catch_up(own, sequences[result_integer(rows, row, PLACE)])) {
            g_string_append_printf(sql, "SELECT setval(%s, '%" PRId64 "', %s); ", label, own->value,
                                   own->is_called ? "true" : "false");
        }
    }
    return ledger_execute(ledger, g_string_append(sql, "ROLLBACK TO counters; RELEASE counters")->str, NULL, error);
}

static bool advance_some(Ledger *ledger, Pb__Sequence *const *sequences, size_t count, GError **error)
{
    g_autoptr(PGresult) own = find_own(ledger, sequences, count, error);
    bool has_changed = false;

    if (own == NULL || !align(ledger, sequences, count, own, &has_changed, error)) {
        return false;
    }
    g_autoptr(PGresult) anew = has_changed ? find_own(ledger, sequences, count, error) : NULL;
    return (!has_changed || anew != NULL) && set_values(ledger, sequences, has_changed ? anew : own, error);
}

bool counters_advance(Ledger *ledger, Pb__Sequence *const *sequences, size_t count, GError **error)
{
    bool sound = count == 0 || ledger_begin(ledger, error);

    for (size_t first = 0; sound && first < count; first += SEQUENCES_AT_ONCE) {
        sound = advance_some(ledger, sequences + first, MIN(count - first, SEQUENCES_AT_ONCE), error);
    }
    return sound || error_prefix(error, "advancing sequences: ");
}

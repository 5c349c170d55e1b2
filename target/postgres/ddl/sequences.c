#include "target/postgres/ddl/sequences.h"

#include "postgres/client/quote.h"
#include "postgres/definition/sequences.h"
#include "proto/message.h"

#include <inttypes.h>

enum {
    MOST_LISTED_BYTES = 500
};

/* Gives `own` the source's value, limited to its bounds. Returns whether that is a move forward. */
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

static Pb__Sequences *describe_own(Pb__Sequence *const *sequences, const PGresult *rows)
{
    Pb__Sequences *all = MESSAGE_NEW(sequences);

    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Sequence *own = MESSAGE_NEW(sequence);
        own->label = result_copy(rows, row, MATCH_LABEL);
        own->increment = result_integer(rows, row, MATCH_INCREMENT);
        own->min = result_integer(rows, row, MATCH_MINIMUM);
        own->max = result_integer(rows, row, MATCH_MAXIMUM);
        own->is_readable = sequences[row]->is_readable && result_bool(rows, row, MATCH_MAY_SET);
        MESSAGE_APPEND(all, sequences, own);
    }
    return all;
}

/* Rolling back to the savepoint releases the locks. It does not undo setval(). */
static bool set_values(Target *target, Pb__Sequence *const *sequences, const PGresult *rows, GError **error)
{
    g_autoptr(Pb__Sequences) all = describe_own(sequences, rows);
    g_autoptr(GString) sql = g_string_new(NULL);

    if (!pg_execute(target, "SAVEPOINT sequences", NULL, error) ||
        !sequences_read_values(pg_database(target), all->sequences, all->n_sequences, "", error)) {
        return false;
    }
    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Sequence *own = all->sequences[row];
        g_autofree char *label = quoted_literal(own->label);
        if (own->is_readable && catch_up(own, sequences[row])) {
            g_string_append_printf(sql, "SELECT setval(%s, '%" PRId64 "', %s); ", label, own->value,
                                   own->is_called ? "true" : "false");
        }
    }
    return pg_execute(target, g_string_append(sql, "ROLLBACK TO sequences; RELEASE sequences")->str, NULL, error);
}

/* Adds to `list` the sequences that the source has used, and that the user may not advance. */
static void list_forbidden(Pb__Sequence *const *sequences, const PGresult *rows, GString *list)
{
    for (int row = 0; row < PQntuples(rows) && list->len < MOST_LISTED_BYTES; row++) {
        if ((sequences[row]->is_called || sequences[row]->value != sequences[row]->start) &&
            !PQgetisnull(rows, row, MATCH_LABEL) && !result_bool(rows, row, MATCH_MAY_SET)) {
            g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", PQgetvalue(rows, row, MATCH_LABEL));
        }
    }
}

bool sequences_advance(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                       GError **problem, GError **error)
{
    g_autoptr(GString) forbidden = g_string_new(NULL);
    bool ok = count == 0 || pg_begin(target, error);

    for (size_t first = 0; ok && first < count; first += SEQUENCES_AT_ONCE) {
        g_autoptr(PGresult) own =
            sequence_match(target, sequences + first, MIN(count - first, SEQUENCES_AT_ONCE), scope, error);

        ok = own != NULL && set_values(target, sequences + first, own, error);
        list_forbidden(sequences + first, own, forbidden);
    }
    if (forbidden->len > 0) {
        g_autofree char *user = quoted_identifier(PQuser(pg_database(target)->connection));

        error_set(problem, ERROR_PROBLEM, "may not advance sequences, so they lag behind the source's: %s",
                  forbidden->str);
        error_hint(problem, "on the target: GRANT SELECT, UPDATE ON SEQUENCE %s TO %s", forbidden->str, user);
    }
    return ok || error_prefix(error, "advancing sequences: ");
}

#include "target/postgres/ddl/sequences.h"

#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "postgres/definition/sequences.h"
#include "proto/message.h"
#include "target/postgres/ddl/sequence_match.sql.h"
#include "target/postgres/session/ddl_script.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"

#include <inttypes.h>

enum {
    MOST_LISTED_BYTES = 500
};

/* Of sequence_match.sql. */
enum {
    MATCH_LABEL, /* NULL if it is missing */
    MATCH_TYPE,
    MATCH_INCREMENT,
    MATCH_MINIMUM,
    MATCH_MAXIMUM,
    MATCH_START,
    MATCH_CYCLES,
    MATCH_MAY_SET,
    MATCH_MAY_ALTER,
    MATCH_IS_BEST,
    MATCH_IS_OURS,
    MATCH_SCHEMA,
    MATCH_NAME,
    MATCH_IS_IDENTITY, /* NULL if it has no owner */
    MATCH_HAS_SOURCES_OWNER,
    MATCH_OWNER_EXISTS,
    MATCH_SAME_NAME,
    MATCH_SAME_NAME_IS_OURS,
    MATCH_OWNER_IS_OURS
};

/* One of the source's sequences, and its row. */
typedef struct {
    Target *target;
    DdlScript *script;
    SequenceScope scope;
    const Pb__Sequence *source;
    const PGresult *rows;
    int row;
} SequenceMatch;

static const char *text_of(const SequenceMatch *match, int field)
{
    return PQgetvalue(match->rows, match->row, field);
}

static int64_t number_of(const SequenceMatch *match, int field)
{
    return result_integer(match->rows, match->row, field);
}

static bool is_true(const SequenceMatch *match, int field)
{
    return result_bool(match->rows, match->row, field);
}

static bool is_owned(const Pb__Sequence *sequence)
{
    return sequence->tie <= PB__SEQUENCE__TIE__IDENTITY;
}

static PGresult *find_matches(Target *target, Pb__Sequence *const *sequences, size_t count, GError **error)
{
    g_autoptr(GString) tables = array_new();
    g_autoptr(GString) columns = array_new();
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) ownership = array_new();
    g_autoptr(GString) drawing_tables = array_new();
    g_autoptr(GString) drawing_columns = array_new();

    for (size_t i = 0; i < count; i++) {
        const Pb__Sequence *sequence = sequences[i];
        const bool is_used = sequence->tie == PB__SEQUENCE__TIE__USED;

        array_add(tables, sequence->table);
        array_add(columns, sequence->column);
        array_add(schemas, sequence->schema);
        array_add(names, sequence->name);
        array_add(ownership, is_owned(sequence) ? "true" : "false");
        array_add(drawing_tables, is_used ? sequence->table : sequence->drawing_table);
        array_add(drawing_columns, is_used ? sequence->column : sequence->drawing_column);
    }
    return pg_wait(target, error) == NULL
               ? NULL
               : database_query_prepared(pg_database(target), SEQUENCE_MATCH_SQL,
                                         PARAMETERS(tables->str, columns->str, schemas->str, names->str, ownership->str,
                                                    drawing_tables->str, drawing_columns->str, target->source),
                                         error);
}

static bool add_schema(const SequenceMatch *match, DdlStepKind kind, GError **error)
{
    g_autofree char *schema = quoted_identifier(match->source->schema);
    g_autoptr(PGresult) found = pg_query(match->target, "SELECT FROM pg_namespace WHERE nspname = $1",
                                         PARAMETERS(match->source->schema), error);

    if (PQntuples(found) == 0) {
        ddl_script_add(match->script, kind, "CREATE SCHEMA IF NOT EXISTS %s", schema);
        ddl_script_needs_schema(match->script, NULL);
    }
    return found != NULL;
}

static void add_owner(const SequenceMatch *match, const char *label)
{
    g_autofree char *column = quoted_identifier(match->source->column);

    ddl_script_add(match->script, STEP_OPTIONAL, "ALTER SEQUENCE %s OWNED BY %s.%s", label, match->source->table,
                   column);
}

static bool create_sequence(const SequenceMatch *match, GError **error)
{
    const Pb__Sequence *source = match->source;
    const bool is_listed = source->tie == PB__SEQUENCE__TIE__LISTED;
    g_autofree char *label = quoted_table(source->schema, source->name);
    g_autofree char *options = sequence_options(source);

    if (!is_listed && (source->tie != PB__SEQUENCE__TIE__OWNED || !is_true(match, MATCH_OWNER_IS_OURS) ||
                       text_of(match, MATCH_SAME_NAME)[0] != '\0' || match->target->options->halts_on_ddl)) {
        return true;
    }
    if (!add_schema(match, STEP_REQUIRED, error)) {
        return false;
    }
    ddl_script_add(match->script, is_listed ? STEP_REQUIRED : STEP_OPTIONAL, "CREATE SEQUENCE %s AS %s %s", label,
                   source->type, options);
    ddl_script_needs_schema(match->script, source->schema);
    if (!is_listed) {
        add_owner(match, label);
    }
    return created_object_add(match->target, "sequence", source->schema, source->name, error);
}

/* PostgreSQL widens only the bounds that were the type's limits; other bounds are the site's choice. Missing privileges
 * stop the spoke only once the source's value no longer fits the type. */
static void widen(const SequenceMatch *match)
{
    const char *type = text_of(match, MATCH_TYPE);
    const int64_t highest = strcmp(type, "smallint") == 0 ? INT16_MAX : INT32_MAX;
    const bool ends_with_type = number_of(match, MATCH_INCREMENT) > 0 ? number_of(match, MATCH_MAXIMUM) == highest
                                                                      : number_of(match, MATCH_MINIMUM) == -highest - 1;
    const bool is_outgrown = match->source->value > highest || match->source->value < -highest - 1;

    if (ends_with_type && !type_holds(match->source->type, type) &&
        (is_outgrown || (is_true(match, MATCH_MAY_ALTER) && !is_true(match, MATCH_IS_IDENTITY) &&
                         !match->target->options->halts_on_ddl))) {
        ddl_script_add(match->script, STEP_REQUIRED, "ALTER SEQUENCE %s AS %s", text_of(match, MATCH_LABEL),
                       match->source->type);
        ddl_script_needs_owner(match->script, "SEQUENCE", text_of(match, MATCH_LABEL));
    }
}

static bool has_same_options(const SequenceMatch *match)
{
    const Pb__Sequence *source = match->source;

    return strcmp(source->type, text_of(match, MATCH_TYPE)) == 0 &&
           source->increment == number_of(match, MATCH_INCREMENT) && source->min == number_of(match, MATCH_MINIMUM) &&
           source->max == number_of(match, MATCH_MAXIMUM) && source->start == number_of(match, MATCH_START) &&
           source->cycles == is_true(match, MATCH_CYCLES);
}

/* A sequence whose value is outside the new bounds must restart, as the source's did. */
static bool update_options(const SequenceMatch *match, GError **error)
{
    g_autofree char *options = sequence_options(match->source);
    g_autofree char *sql =
        g_strdup_printf("ALTER SEQUENCE %s AS %s %s", text_of(match, MATCH_LABEL), match->source->type, options);
    g_autoptr(GError) refusal = NULL;

    if (!ddl_dry_run(match->target, sql, &refusal, error)) {
        return false;
    }
    ddl_script_add(match->script, STEP_OPTIONAL, "%s%s", sql, refusal != NULL ? " RESTART" : "");
    return true;
}

static bool may_move(const SequenceMatch *match)
{
    return is_true(match, MATCH_IS_BEST) && is_true(match, MATCH_IS_OURS) && !is_true(match, MATCH_IS_IDENTITY) &&
           !match->target->options->halts_on_ddl && match->source->tie != PB__SEQUENCE__TIE__IDENTITY &&
           (is_owned(match->source) ? is_true(match, MATCH_OWNER_EXISTS) : match->scope == SEQUENCES_OF_SOURCE);
}

/* Changes its schema, name and owner. An owned sequence is always in its owner's schema. */
static bool update_place(const SequenceMatch *match, GError **error)
{
    const Pb__Sequence *source = match->source;
    const bool is_free = text_of(match, MATCH_SAME_NAME)[0] == '\0';
    const char *name = is_free ? source->name : text_of(match, MATCH_NAME);
    const bool is_renamed = strcmp(name, text_of(match, MATCH_NAME)) != 0;
    const bool is_moved = strcmp(source->schema, text_of(match, MATCH_SCHEMA)) != 0;
    const bool changes_owner =
        is_owned(source) ? !is_true(match, MATCH_HAS_SOURCES_OWNER) : text_of(match, MATCH_IS_IDENTITY)[0] != '\0';
    g_autofree char *new_name = quoted_identifier(name);
    g_autofree char *new_schema = quoted_identifier(source->schema);
    g_autofree char *renamed = quoted_table(text_of(match, MATCH_SCHEMA), name);
    g_autofree char *moved = quoted_table(source->schema, name);

    if (changes_owner) {
        ddl_script_add(match->script, STEP_OPTIONAL, "ALTER SEQUENCE %s OWNED BY NONE", text_of(match, MATCH_LABEL));
    }
    if (is_renamed) {
        ddl_script_add(match->script, STEP_OPTIONAL, "ALTER SEQUENCE %s RENAME TO %s", text_of(match, MATCH_LABEL),
                       new_name);
    }
    if (is_moved) {
        if (!add_schema(match, STEP_OPTIONAL, error)) {
            return false;
        }
        ddl_script_add(match->script, STEP_OPTIONAL, "ALTER SEQUENCE %s SET SCHEMA %s", renamed, new_schema);
    }
    if (changes_owner && is_owned(source)) {
        add_owner(match, moved);
    }
    return !(changes_owner || is_renamed || is_moved) ||
           created_object_add(match->target, "sequence", source->schema, name, error);
}

static bool update_sequence(const SequenceMatch *match, GError **error)
{
    if (text_of(match, MATCH_LABEL)[0] == '\0') {
        return create_sequence(match, error);
    }
    if (!is_true(match, MATCH_IS_OURS) || !is_true(match, MATCH_IS_BEST) || match->target->options->halts_on_ddl) {
        widen(match);
        return true;
    }
    return (has_same_options(match) || update_options(match, error)) &&
           (!may_move(match) || update_place(match, error));
}

/* Renames another sequence that has the wanted name. The source has renamed or dropped that one too. */
static bool free_name(const SequenceMatch *match, GError **error)
{
    if (text_of(match, MATCH_SAME_NAME)[0] == '\0' || !is_true(match, MATCH_SAME_NAME_IS_OURS) || !may_move(match) ||
        match->scope != SEQUENCES_OF_SOURCE) {
        return true;
    }
    g_autofree char *label = quoted_table(match->source->schema, match->source->name);
    g_autofree char *spare = g_strconcat("trailhub renames ", text_of(match, MATCH_SAME_NAME), NULL);
    ddl_script_add(match->script, STEP_OPTIONAL, "ALTER SEQUENCE %s RENAME TO \"%s\"", label, spare);
    return created_object_add(match->target, "sequence", match->source->schema, spare, error);
}

/* Updates all but their values, and returns a row of sequence_match.sql for each of `sequences`. */
static PGresult *match_sequences(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                                 GError **error)
{
    static bool (*const passes[])(const SequenceMatch *, GError **) = {free_name, update_sequence};
    g_autoptr(PGresult) rows = find_matches(target, sequences, count, error);

    for (size_t pass = 0; rows != NULL && pass < G_N_ELEMENTS(passes); pass++) {
        g_autoptr(DdlScript) script = ddl_script_new("a sequence");
        bool ok = true;

        for (int row = 0; ok && row < PQntuples(rows); row++) {
            ok = passes[pass](&(SequenceMatch){target, script, scope, sequences[row], rows, row}, error);
        }
        if (!ok || !ddl_script_run(script, target, error)) {
            return NULL;
        }
        if (script->steps->len > 0) {
            PQclear(rows);
            rows = find_matches(target, sequences, count, error);
        }
    }
    return g_steal_pointer(&rows);
}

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
            match_sequences(target, sequences + first, MIN(count - first, SEQUENCES_AT_ONCE), scope, error);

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

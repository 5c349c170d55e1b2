#include "spoke/fitting.h"

#include "base/clock.h"
#include "postgres/quote.h"
#include "proto/record.h"
#include "spoke/target.h"
#include "spoke/target_layouts.sql.h"

/* Gives up the locks on the table before, and mends the transaction if reading that one failed. */
#define NEXT_TABLE_SQL \
    "ROLLBACK TO " FITTING_SAVEPOINT "; SET LOCAL lock_timeout = 1; SET LOCAL statement_timeout = 500"

enum {
    ANSWER_MS = 10000
};

enum {
    PLACE,
    OID,
    IS_ORDINARY,
    HAS_TRIGGERS,
    KEY_SIZE,
    NAME,
    QUOTED_NAME,
    TYPE_OID,
    TYPMOD,
    IS_GENERATED,
    IS_IN_KEY,
    NEEDS_VALUE
};

/* A source's table, and the rows of the result that describe the target's. */
typedef struct {
    const Pb__Table *table;
    const PGresult *result;
    int first;
    int end;
    GHashTable *fits; /* the pairings that earlier tables have shown to fit */
} Layout;

void offer_add_names(const Offer *offer, GString *schemas, GString *names)
{
    for (guint i = 0; i < offer->tables->len; i++) {
        const Pb__Table *table = offer->tables->pdata[i];
        array_add(schemas, table->schema);
        array_add(names, table->name);
    }
}

/* -1 if the target has no such column. */
static int find_column(const Layout *layout, const char *name)
{
    int row = layout->end - 1;

    while (row >= layout->first && strcmp(PQgetvalue(layout->result, row, NAME), name) != 0) {
        row--;
    }
    return row >= layout->first ? row : -1;
}

/* All that decides whether a column fits: its type at both ends, and where it is generated. */
static char *pairing_of(const Layout *layout, const Pb__Column *column)
{
    const int row = find_column(layout, column->name);

    return row < 0 ? g_strdup("missing")
                   : g_strdup_printf("%u %d %d %s %s %s", column->type_oid, column->typmod, column->is_generated,
                                     PQgetvalue(layout->result, row, TYPE_OID), PQgetvalue(layout->result, row, TYPMOD),
                                     PQgetvalue(layout->result, row, IS_GENERATED));
}

static bool is_known_to_fit(const Layout *layout, const Pb__Column *column)
{
    g_autofree char *pairing = pairing_of(layout, column);

    return g_hash_table_contains(layout->fits, pairing);
}

/* Describing a table takes milliseconds, and among thousands few have anything that the others lack. */
static bool has_nothing_new(const Layout *layout)
{
    const Pb__Table *table = layout->table;
    const PGresult *result = layout->result;
    bool is_known = result_bool(result, layout->first, IS_ORDINARY) &&
                    !result_bool(result, layout->first, HAS_TRIGGERS) &&
                    (table->n_key == 0 || result_integer(result, layout->first, KEY_SIZE) == (int64_t)table->n_key);

    for (uint32_t i = 0; is_known && i < table->n_columns; i++) {
        is_known = is_known_to_fit(layout, table->columns[i]) &&
                   (!table_has_in_key(table, i) ||
                    result_bool(result, find_column(layout, table->columns[i]->name), IS_IN_KEY));
    }
    for (size_t i = 0; is_known && i < table->n_unsent; i++) {
        const int row = find_column(layout, table->unsent[i]);
        is_known = row < 0 || result_bool(result, row, IS_GENERATED);
    }
    return is_known;
}

/* After a statement has failed: reports the table as unread, unless the connection is lost. */
static bool pass_over(const Fitting *fitting, const Pb__Table *table, GError **failure, GError **error)
{
    if (PQtransactionStatus(fitting->database->connection) != PQTRANS_INERROR) {
        return error_pass(error, failure);
    }
    /* A missing right has a finding of its own. */
    if (!database_failed_with(fitting->database, INSUFFICIENT_PRIVILEGE)) {
        finding_remedy(findings_add(fitting->findings, SEVERITY_WARNING, "unread", fitting->place,
                                    "%s on the target was not checked: %s", table->label, (*failure)->message),
                       "try again later; the spoke checks it too");
    }
    return true;
}

/* A description asks for rights last, so all its columns fit. */
static bool asks_for_right(const GError *failure)
{
    return strstr(failure->message, "\nhint: GRANT ") != NULL ||
           strstr(failure->message, "\nhint: ALTER ROLE ") != NULL;
}

/* Of the layout's table, or a part of it. Leaves `*target` NULL if there is a finding instead. */
static bool describe(const Fitting *fitting, const Layout *layout, const Pb__Table *table, Target **target,
                     GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!database_execute(fitting->database, NEXT_TABLE_SQL, NULL, error)) {
        return false;
    }
    if (!target_describe(fitting->database, table, target, &failure) &&
        PQtransactionStatus(fitting->database->connection) != PQTRANS_INTRANS) {
        return pass_over(fitting, table, &failure, error);
    }
    const bool is_denied = failure != NULL && asks_for_right(failure);
    for (size_t i = 0; (*target != NULL || is_denied) && i < table->n_columns; i++) {
        g_hash_table_add(layout->fits, pairing_of(layout, table->columns[i]));
    }
    if (failure != NULL && !(is_denied && fitting->lacks_rights)) {
        findings_add_error(fitting->findings, SEVERITY_PROBLEM, is_denied ? "grant" : "misfit", fitting->place,
                           failure);
    }
    return true;
}

/* A description stops at the first column that does not fit. */
static bool describe_each_column(const Fitting *fitting, const Layout *layout, GError **error)
{
    Pb__Table part = *layout->table;
    bool sound = true;

    part.n_columns = 1;
    part.n_key = 0;
    part.n_unsent = 0;
    for (size_t i = 0; sound && i < layout->table->n_columns; i++) {
        g_autoptr(Target) target = NULL;
        part.columns = &layout->table->columns[i];
        sound = is_known_to_fit(layout, part.columns[0]) || describe(fitting, layout, &part, &target, error);
    }
    return sound;
}

static void check_key_index(const Fitting *fitting, const Target *target)
{
    const Pb__Table *table = target->table;
    g_autoptr(GString) columns = g_string_new(NULL);

    if (table->n_key == 0 || target->has_key_index) {
        return;
    }
    for (size_t i = 0; i < table->n_key; i++) {
        g_string_append_printf(columns, "%s%s", i > 0 ? ", " : "", target->columns[table->key[i]].name);
    }
    Finding *finding = findings_add(fitting->findings, SEVERITY_WARNING, "no_index", fitting->place,
                                    "%s on the target has no index on its key, so each batch scans it", table->label);
    finding_remedy(finding, "on the target:");
    finding_sql(finding, "CREATE INDEX ON %s (%s)", table->label, columns->str);
}

static bool source_has(const Pb__Table *table, const char *name)
{
    bool has = false;

    for (size_t i = 0; !has && i < table->n_columns + table->n_unsent; i++) {
        has = strcmp(name, i < table->n_columns ? table->columns[i]->name : table->unsent[i - table->n_columns]) == 0;
    }
    return has;
}

static void check_own_columns(const Fitting *fitting, const Layout *layout, Severity severity)
{
    const char *label = layout->table->label;

    for (int row = layout->first; row < layout->end; row++) {
        const char *column = PQgetvalue(layout->result, row, QUOTED_NAME);
        if (result_bool(layout->result, row, NEEDS_VALUE) &&
            !source_has(layout->table, PQgetvalue(layout->result, row, NAME))) {
            finding_remedy(findings_add(fitting->findings, severity, "misfit", fitting->place,
                                        "the column %s of %s is only on the target, and is NOT NULL without a default",
                                        column, label),
                           "on the target: ALTER TABLE %s ALTER COLUMN %s SET DEFAULT ..., or DROP NOT NULL", label,
                           column);
        }
    }
}

static bool check_columns(const Fitting *fitting, const Layout *layout, GError **error)
{
    g_autoptr(Target) target = NULL;

    if (!has_nothing_new(layout) && (!describe(fitting, layout, layout->table, &target, error) ||
                                     (target == NULL && !describe_each_column(fitting, layout, error)))) {
        return false;
    }
    if (target != NULL) {
        check_key_index(fitting, target);
    }
    /* A trigger may fill such a column. */
    check_own_columns(fitting, layout, target != NULL && target->keeps_order ? SEVERITY_WARNING : SEVERITY_PROBLEM);
    return true;
}

static bool check_rows(const Fitting *fitting, const Layout *layout, GError **error)
{
    const Pb__Table *table = layout->table;
    g_autofree char *sql =
        g_strdup_printf(NEXT_TABLE_SQL "; SELECT FROM %s%s LIMIT 1",
                        result_bool(layout->result, layout->first, IS_ORDINARY) ? "ONLY " : "", table->label);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) rows = database_query(fitting->database, sql, NULL, &failure);

    if (PQntuples(rows) > 0) {
        finding_remedy(
            findings_add(fitting->findings, SEVERITY_WARNING, "occupied", fitting->place,
                         "%s on the target has rows that trailhub did not put there, so the spoke would stop",
                         table->label),
            "set the spoke's `load: replace` to load it afresh, or `load: none` if it already matches the "
            "source as of `prepare`");
    }
    return rows != NULL || pass_over(fitting, table, &failure, error);
}

static bool check_table(const Fitting *fitting, const Offer *offer, const Layout *layout, GError **error)
{
    const uint32_t oid = (uint32_t)result_integer(layout->result, layout->first, OID);
    const char *feeder = fitting->feeders != NULL ? g_hash_table_lookup(fitting->feeders, GUINT_TO_POINTER(oid)) : "";

    if (feeder != NULL && feeder[0] != '\0' && strcmp(feeder, offer->source) != 0) {
        finding_remedy(findings_add(fitting->findings, SEVERITY_PROBLEM, "two_sources", fitting->place,
                                    "%s on the target is fed by source %s, and a table has one source",
                                    layout->table->label, feeder),
                       "take it out of one source's tables; if %s is gone for good, run UPDATE trailhub.tables "
                       "SET state = 'retired' WHERE source = '%s' on the target",
                       feeder, feeder);
    }
    fitting->database->deadline_ms = clock_ms() + ANSWER_MS;
    return check_columns(fitting, layout, error) &&
           (feeder != NULL || fitting->spoke->load != LOAD_REFUSE || check_rows(fitting, layout, error));
}

bool fitting_check(const Fitting *fitting, const Offer *offer, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();

    offer_add_names(offer, schemas, names);
    g_autoptr(GHashTable) fits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(PGresult) result =
        database_query(fitting->database, TARGET_LAYOUTS_SQL, PARAMETERS(schemas->str, names->str), error);
    bool sound = result != NULL;
    for (Layout layout = {.result = result, .fits = fits}; sound && layout.end < PQntuples(result);
         layout.first = layout.end) {
        const int64_t place = result_integer(result, layout.first, PLACE);
        while (layout.end < PQntuples(result) && result_integer(result, layout.end, PLACE) == place) {
            layout.end++;
        }
        layout.table = offer->tables->pdata[place];
        sound = check_table(fitting, offer, &layout, error);
    }
    return sound && database_execute(fitting->database, "ROLLBACK TO " FITTING_SAVEPOINT, NULL, error);
}

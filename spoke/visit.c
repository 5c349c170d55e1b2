#include "spoke/visit.h"

#include "base/clock.h"
#include "postgres/grants.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"
#include "spoke/rights_firing.sql.h"
#include "spoke/target_grants.sql.h"
#include "spoke/target_state.sql.h"

#include <stdatomic.h>

/* One server may hold hundreds of targets, and its connections are the application's. */
enum {
    MOST_THREADS = 256,
    CONNECTIONS_PER_SERVER = 4,
    SILENCE_MS = 1000,
    ANSWER_MS = 20000
};

typedef struct {
    Visit *visit;
    Dsn *dsn;
} Call;

/* en_US.UTF-8 and en_US.utf8 are one locale. */
static char *fold_locale(const char *name)
{
    g_autoptr(GString) folded = g_string_new(name);

    g_string_replace(folded, "-", "", 0);
    return g_ascii_strdown(folded->str, -1);
}

static void check_money(const Fitting *fitting, const Offer *offer, const char *locale)
{
    g_autofree char *ours = fold_locale(locale);
    g_autofree char *theirs = fold_locale(offer->lc_monetary);

    if (offer->money_column != NULL && strcmp(ours, theirs) != 0) {
        finding_remedy(findings_add(fitting->findings, SEVERITY_WARNING, "money", fitting->place,
                                    "lc_monetary is %s on the target and %s on source %s, so that money, as in the "
                                    "column %s, may read as another amount",
                                    locale, offer->lc_monetary, offer->source, offer->money_column),
                       "give both databases one lc_monetary, by ALTER DATABASE ... SET");
    }
}

/* Without that right a spoke can still fill the tables on which nothing would fire. */
static bool check_replica_role(const Fitting *fitting, const char *const *schemas_and_names, const char *user,
                               GError **error)
{
    g_autofree char *sql = g_strconcat(
        "WITH ours AS (SELECT c.oid FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) AS w(schema, name) "
        "JOIN pg_namespace n ON n.nspname = w.schema JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = "
        "w.name)\n",
        RIGHTS_FIRING_SQL, NULL);
    g_autoptr(PGresult) firing = database_query(fitting->database, sql, schemas_and_names, error);

    if (firing == NULL) {
        return false;
    }
    Finding *finding =
        PQntuples(firing) > 0
            ? findings_add(fitting->findings, SEVERITY_PROBLEM, "grant", fitting->place,
                           "%s may not set session_replication_role, which %s needs because of %s", user,
                           PQgetvalue(firing, 0, 0), PQgetvalue(firing, 0, 1))
            : findings_add(
                  fitting->findings, SEVERITY_WARNING, "grant", fitting->place,
                  "%s may not set session_replication_role, so a trigger, rule or foreign key that is added to a "
                  "table there would stop the spoke",
                  user);
    finding_remedy(finding, "have an administrator run:");
    finding_sql(finding,
                database_grants_settings(fitting->database) ? "GRANT SET ON PARAMETER session_replication_role TO %s"
                                                            : "ALTER ROLE %s SET session_replication_role = replica",
                user);
    return true;
}

static void add_column_lists(const Offer *offer, GString *lists)
{
    for (guint i = 0; i < offer->tables->len; i++) {
        const Pb__Table *table = offer->tables->pdata[i];
        g_autoptr(GString) names = array_new();
        for (size_t k = 0; k < table->n_columns; k++) {
            array_add(names, table->columns[k]->name);
        }
        array_add(lists, names->str);
    }
}

static bool check_rights(const Fitting *fitting, const GArray *offers, const char *user, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) columns = array_new();

    for (guint i = 0; i < offers->len; i++) {
        offer_add_names(&g_array_index(offers, Offer, i), schemas, names);
        add_column_lists(&g_array_index(offers, Offer, i), columns);
    }
    return grants_check(fitting->database, TARGET_GRANTS_SQL, PARAMETERS(schemas->str, names->str, columns->str),
                        fitting->place, fitting->findings, error) &&
           (fitting->database->replica_role != NOT_REPLICA ||
            check_replica_role(fitting, PARAMETERS(schemas->str, names->str), user, error));
}

static bool read_feeders(Database *database, GHashTable *feeders, GError **error)
{
    g_autoptr(PGresult) rows = database_query(
        database, "SELECT relation::oid, CASE WHEN state <> 'retired' THEN source END FROM trailhub.tables", NULL,
        error);

    for (int row = 0; row < PQntuples(rows); row++) {
        g_hash_table_insert(feeders, GUINT_TO_POINTER((uint32_t)result_integer(rows, row, 0)),
                            result_copy(rows, row, 1));
    }
    return rows != NULL && database_execute(database, "ROLLBACK TO " FITTING_SAVEPOINT, NULL, error);
}

/* All in one transaction, since a pooler may give each another session. */
static bool check_target(Database *database, const Call *call, const GArray *offers, GError **error)
{
    enum {
        IN_RECOVERY,
        LC_MONETARY,
        USER,
        MAY_READ_LEDGER
    };
    g_autoptr(GHashTable) feeders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Fitting fitting = {database, call->visit->spoke, call->dsn->place, feeders, call->visit->findings, false};

    database->deadline_ms = clock_ms() + ANSWER_MS;
    if (!database_begin(database, READ_ONLY, error) ||
        !database_execute(database, "SET LOCAL lock_timeout = '2s'; SAVEPOINT " FITTING_SAVEPOINT, NULL, error)) {
        return false;
    }
    g_autoptr(PGresult) state = database_query(database, TARGET_STATE_SQL, NULL, error);
    bool is_ours = false;
    if (state == NULL || !own_schema_inspect(database, "", fitting.place, fitting.findings, &is_ours, error) ||
        !check_rights(&fitting, offers, PQgetvalue(state, 0, USER), error) ||
        (is_ours && result_bool(state, 0, MAY_READ_LEDGER) && !read_feeders(database, feeders, error))) {
        return false;
    }
    fitting.lacks_rights = findings_have_errors(fitting.findings);
    if (!PQgetisnull(state, 0, MAY_READ_LEDGER) && !result_bool(state, 0, MAY_READ_LEDGER)) {
        fitting.feeders = NULL;
    }
    if (result_bool(state, 0, IN_RECOVERY)) {
        finding_remedy(
            findings_add(fitting.findings, SEVERITY_PROBLEM, "standby", fitting.place, "the target is a standby"),
            "point the dsn at the primary");
    }
    bool sound = true;
    for (guint i = 0; sound && i < offers->len; i++) {
        check_money(&fitting, &g_array_index(offers, Offer, i), PQgetvalue(state, 0, LC_MONETARY));
        sound = fitting_check(&fitting, &g_array_index(offers, Offer, i), error);
    }
    /* A pooler would close a connection that is left in a transaction. */
    return sound && database_execute(database, "ROLLBACK", NULL, error);
}

static void report_unchecked(Visit *visit, const char *place, const GError *cause)
{
    Finding *finding = findings_add_error(visit->findings, SEVERITY_WARNING, "unreachable", place, cause);

    finding_remedy(finding, "the target is left unchecked, and its spoke checks it on connecting");
}

/* The calls are to one server. Once that has not answered, the rest need not wait for it again. */
static void make_calls(const GArray *calls, const GArray *offers)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(GError) silence = NULL;

    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        const int64_t start_ms = clock_ms();
        g_autoptr(GError) failure = NULL;
        g_autoptr(Database) database =
            silence == NULL ? database_connect(call->dsn, CONNECT_TARGET, "check", latch, &failure) : NULL;
        call->visit->is_checked = database != NULL && check_target(database, call, offers, &failure);
        if (!call->visit->is_checked) {
            report_unchecked(call->visit, call->dsn->place, failure != NULL ? failure : silence);
        }
        /* A refusal takes no time, and from a pooler may concern only one database. */
        if (database == NULL && error_is(failure, ERROR_RETRY) && clock_ms() - start_ms >= SILENCE_MS) {
            error_set(&silence, ERROR_RETRY, "cannot connect: its server does not answer");
        }
        findings_drop_repeats(call->visit->findings);
    }
}

static char *server_of(const Dsn *dsn)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", NULL};
    PQconninfoOption *options = PQconninfoParse(dsn->text, NULL);
    GString *server = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        if (option->val != NULL && g_strv_contains(keywords, option->keyword)) {
            g_string_append_printf(server, "%s=%s ", option->keyword, option->val);
        }
    }
    PQconninfoFree(options);
    return g_string_free(server, FALSE);
}

/* A DSN that is not to be had on this host may well be on the spoke's. One that is malformed is wrong everywhere. */
static Dsn *resolve(const Config *config, Visit *visit)
{
    const ConfigDsn *configured = &visit->spoke->dsn;
    g_autofree char *place = g_strdup_printf("%s:%u", config->path, configured->line);
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = configured->text != NULL ? config_expand_dsn(config, configured, &failure) : NULL;
    Dsn *dsn = text != NULL ? dsn_resolve(config, configured, &failure) : NULL;

    if (configured->text == NULL) {
        error_set(&failure, ERROR_CONFIG, "this file has no dsn for it");
    }
    if (text == NULL) {
        report_unchecked(visit, place, failure);
    } else if (dsn == NULL) {
        findings_add_error(visit->findings, SEVERITY_MISTAKE, "dsn", place, failure);
    }
    return dsn;
}

static void call_clear(void *call)
{
    dsn_free(((Call *)call)->dsn);
}

/* `queues` has an array of Calls for each connection that will be open at a time. */
static void queue_call(GHashTable *queues, guint number, const Call *call)
{
    g_autofree char *server = server_of(call->dsn);
    g_autofree char *key = g_strdup_printf("%s%u", server, number % CONNECTIONS_PER_SERVER);
    GArray *calls = g_hash_table_lookup(queues, key);

    if (calls == NULL) {
        calls = g_array_new(FALSE, FALSE, sizeof(Call));
        g_array_set_clear_func(calls, call_clear);
        g_hash_table_insert(queues, g_steal_pointer(&key), calls);
    }
    g_array_append_vals(calls, call, 1);
}

typedef struct {
    GPtrArray *queues;
    const GArray *offers;
    atomic_uint next;
} Round;

static void *work_through(void *context)
{
    Round *round = context;

    for (guint i = round->next++; i < round->queues->len; i = round->next++) {
        make_calls(round->queues->pdata[i], round->offers);
    }
    return NULL;
}

static void list_queue(void *key G_GNUC_UNUSED, void *calls, void *queues)
{
    g_ptr_array_add(queues, calls);
}

/* Not a GThreadPool, whose threads cannot be joined: they would still be ending while OpenSSL cleans up at exit. */
static void make_all_calls(GHashTable *by_server, const GArray *offers)
{
    g_autoptr(GPtrArray) queues = g_ptr_array_new();
    Round round = {queues, offers, 0};
    GThread *threads[MOST_THREADS];

    g_hash_table_foreach(by_server, list_queue, queues);
    const guint count = MIN(queues->len, MOST_THREADS);
    for (guint i = 0; i < count; i++) {
        threads[i] = g_thread_new("visit", work_through, &round);
    }
    for (guint i = 0; i < count; i++) {
        g_thread_join(threads[i]);
    }
}

static void visit_clear(void *visit)
{
    g_ptr_array_unref(((Visit *)visit)->findings);
}

GArray *visit_targets(const Config *config, const GArray *offers)
{
    GArray *visits = g_array_new(FALSE, TRUE, sizeof(Visit));
    g_autoptr(GHashTable) queues =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);

    g_array_set_clear_func(visits, visit_clear);
    g_array_set_size(visits, config->spokes->len);
    for (guint i = 0; i < visits->len; i++) {
        Visit *visit = &g_array_index(visits, Visit, i);
        *visit = (Visit){config->spokes->pdata[i], false, findings_new()};
        const Call call = {visit, resolve(config, visit)};
        if (call.dsn != NULL) {
            queue_call(queues, i, &call);
        }
    }
    make_all_calls(queues, offers);
    return visits;
}

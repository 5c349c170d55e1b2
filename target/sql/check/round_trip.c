#include "target/sql/check/round_trip.h"

#include "base/files.h"
#include "target/sql/driver.h"

static void round_trip_clear(void *result)
{
    g_free(((RoundTrip *)result)->target_type);
}

static Finding *add_failure(const TargetReport *report, const GError *failure)
{
    return findings_add_error(report->findings, SEVERITY_PROBLEM, "round_trip", report->place, failure);
}

/* Fails if a type's table cannot be made, or the connection is lost, because then all others would fail too. */
static bool prove_types(SqlTarget *target, const TargetReport *report, GArray *results, GError **error)
{
    for (const SampleType *type = SAMPLE_TYPES; type->name != NULL; type++) {
        g_autoptr(GError) failure = NULL;
        RoundTrip result;
        const bool ok = round_trip_prove(target, type, &result, &failure);

        if (!ok && result.target_type == NULL && results->len == 0) {
            return error_pass(error, &failure);
        }
        g_array_append_val(results, result);
        if (!ok) {
            error_prefix(&failure, "the round trip of %s failed: ", type->name);
            finding_remedy(add_failure(report, failure),
                           "check the driver's version and settings; until this passes, do not replicate such columns "
                           "to this spoke");
            if (!sql_check_alive(target->connection, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool connect_and_prove(const SqlDsn *dsn, const TargetReport *report, GArray *results, GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(SqlConnection) connection = sql_connect(dsn, SQL_OPEN_TO_WRITE, latch, error);
    TargetOptions options = {.driver = &SQL_DRIVER, .who = "check", .spoke = report->spoke->name, .source = ""};

    if (connection == NULL) {
        return false;
    }
    SqlTarget target = sql_target_on(connection, &options);
    return prove_types(&target, report, results, error);
}

/* The spoke's own file may not exist yet, and this user must not become its owner. The library is the same. */
static bool prove_in_new_file(const SqlDsn *dsn, const TargetReport *report, GArray *results, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *directory = g_dir_make_tmp("trailhub-XXXXXX", &failure);

    if (directory == NULL) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    g_autofree char *path = g_build_filename(directory, "round_trip.db", NULL);
    SqlDsn scratch = *dsn;
    scratch.text = path;
    const bool ok = connect_and_prove(&scratch, report, results, error);
    return directory_remove(directory, ok ? error : NULL) && ok;
}

GArray *round_trip_run(const Config *config, const TargetReport *report)
{
    GArray *results = g_array_new(FALSE, FALSE, sizeof(RoundTrip));
    g_autoptr(GError) failure = NULL;
    g_autoptr(SqlDsn) dsn = sql_dsn_resolve(config, &report->spoke->dsn, &failure);

    g_array_set_clear_func(results, round_trip_clear);
    if (dsn == NULL ||
        !(dsn->client == CLIENT_SQLITE ? prove_in_new_file : connect_and_prove)(dsn, report, results, &failure)) {
        error_prefix(&failure, "the round trip could not be run: ");
        add_failure(report, failure);
    }
    return results;
}

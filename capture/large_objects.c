#include "capture/large_objects.h"

#include "capture/oid_columns.sql.h"
#include "postgres/quote.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "proto/spec.h"

#include <inttypes.h>

/* A statement's lock would make the application's DDL wait. */
enum {
    PAGES_PER_STATEMENT = 1024
};

/* Of oid_columns.sql. */
enum {
    PLACE,
    COLUMN,
    EXPRESSION,
    IS_LO,
    QUOTED_COLUMN
};

typedef enum {
    NAMES_NONE,
    NAMES_ONE,
    UNREADABLE,
} Outcome;

static bool scan_leaf(Database *database, const Pb__Leaf *leaf, const char *expression, Outcome *outcome,
                      GError **error)
{
    g_autofree char *name = quoted_table(leaf->schema, leaf->name);
    bool has_more = true;

    for (uint64_t page = 0; has_more && *outcome == NAMES_NONE; page += PAGES_PER_STATEMENT) {
        const uint64_t end = MIN(page + PAGES_PER_STATEMENT, UINT32_MAX);
        g_autoptr(GError) failure = NULL;
        g_autofree char *sql = g_strdup_printf(
            "SET LOCAL lock_timeout = 100; SELECT EXISTS (SELECT FROM (SELECT %s FROM ONLY %s WHERE ctid >= '(%" PRIu64
            ",0)' AND ctid < '(%" PRIu64 ",0)') AS t(value) WHERE value IN (SELECT oid FROM pg_largeobject_metadata)), "
            "pg_relation_size(%u) / current_setting('block_size')::int > %" PRIu64,
            expression, name, page, end, leaf->oid, end);
        g_autoptr(PGresult) result = database_query(database, sql, NULL, &failure);

        if (error_is(failure, ERROR_RETRY) && !database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            return error_pass(error, &failure);
        }
        *outcome = result == NULL ? UNREADABLE : result_bool(result, 0, 0) ? NAMES_ONE : NAMES_NONE;
        has_more = result != NULL && result_bool(result, 0, 1);
    }
    return true;
}

static void refuse(const CatalogTable *described, const PGresult *columns, int row, GPtrArray *faults)
{
    const char *column = PQgetvalue(columns, row, QUOTED_COLUMN);
    Finding *finding = findings_add(faults, SEVERITY_MISTAKE, "large_object", described->spec->place,
                                    "the column %s of %s refers to large objects, which PostgreSQL does not replicate",
                                    column, described->table->label);

    finding_remedy(finding, "in %s for %s, add %s to `exclude`, or set `skip: true`; then run: trailhub reload",
                   described->spec->name[0] != '\0' ? "the entry" : "a new entry", described->table->label, column);
    finding_remedy(finding, "or set `large_objects: ignore` there, if the spokes need only the numbers");
    finding_remedy(finding, "to replicate the contents, keep them in a bytea column");
    message_take_text(&described->table->large_object_column, result_copy(columns, row, COLUMN));
}

static bool judge(const SurveyInput *input, const Pb__Table *table, const Pb__Table *before, const PGresult *columns,
                  int row, bool *is_refused, GError **error)
{
    /* The stream waits while a load's snapshot is surveyed. */
    const bool is_for_load = input->catalog != input->constants && before != NULL;
    Outcome outcome = result_bool(columns, row, IS_LO) ? NAMES_ONE : is_for_load ? UNREADABLE : NAMES_NONE;

    for (size_t i = 0; outcome == NAMES_NONE && i < table->n_leaves; i++) {
        if (!scan_leaf(input->constants, table->leaves[i], PQgetvalue(columns, row, EXPRESSION), &outcome, error)) {
            return false;
        }
    }
    *is_refused = outcome == NAMES_ONE || (outcome == UNREADABLE && before != NULL &&
                                           strcmp(before->large_object_column, PQgetvalue(columns, row, COLUMN)) == 0);
    return true;
}

bool large_objects_check(const Survey *survey, const SurveyInput *input, GError **error)
{
    g_autoptr(GHashTable) previous = tables_by_oid(input->previous);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < survey->tables->len; i++) {
        const CatalogTable *table = survey_table(survey, i);

        array_add_number(oids, table->is_logged_table && !table->spec->ignores_large_objects ? table->oid : 0);
    }
    g_autoptr(PGresult) columns = database_query_often(input->catalog, OID_COLUMNS_SQL, PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(columns); row++) {
        const guint index = (guint)result_integer(columns, row, PLACE);
        const Pb__Table *table = survey_table(survey, index)->table;
        const char *column = PQgetvalue(columns, row, COLUMN);
        bool is_refused = false;

        if (table_withholds(table, column) || table_formula(table, column) != NULL ||
            strcmp(table->large_object_column, column) == 0) {
            continue;
        }
        if (!judge(input, table, g_hash_table_lookup(previous, GUINT_TO_POINTER(table->oid)), columns, row, &is_refused,
                   error)) {
            return false;
        }
        if (is_refused) {
            refuse(survey_table(survey, index), columns, row, survey_faults(survey, index));
        }
    }
    return columns != NULL;
}

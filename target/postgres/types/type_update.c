#include "target/postgres/types/type_update.h"

#include "base/log.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"
#include "postgres/compat/alter_type.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/diff/schema_diff.h"
#include "target/postgres/session/ddl_script.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/types/stale_types.sql.h"
#include "target/postgres/types/type_holders.sql.h"

#define REPLACED "replaced type"
#define DUPLICATE_FUNCTION "42723"

/* Of type_holders.sql. */
enum {
    HOLDER_LABEL,
    HOLDER_IS_FED
};

/* Who else uses a type. */
typedef struct {
    bool is_created;       /* by a spoke */
    bool is_held_by_other; /* a table that this source does not feed */
    bool is_fed_by_other;  /* one of those has another source */
    bool has_other_source;
} TypeUsage;

bool type_update_has_other_source(Target *target, bool *has_other, GError **error)
{
    return result_has_rows(
        pg_query(target, "SELECT FROM trailhub.positions WHERE source <> $1", PARAMETERS(target->source), error),
        has_other);
}

static bool read_usage(Target *target, const Pb__Need *own, TypeUsage *usage, GError **error)
{
    g_autoptr(PGresult) holders = pg_query(target, TYPE_HOLDERS_SQL, PARAMETERS(own->label, target->source), error);

    for (int row = 0; row < PQntuples(holders); row++) {
        const bool is_other = PQgetisnull(holders, row, HOLDER_LABEL);

        usage->is_held_by_other = usage->is_held_by_other || is_other;
        usage->is_fed_by_other = usage->is_fed_by_other || (is_other && result_bool(holders, row, HOLDER_IS_FED));
    }
    return holders != NULL && type_update_has_other_source(target, &usage->has_other_source, error) &&
           created_object_exists(target, own->kind == PB__NEED__KIND__ROW_TYPE ? PLACEHOLDER_KIND : "type", own->schema,
                                 own->name, &usage->is_created, error);
}

/* A site may sort its own enum as it likes. But it must be told when the source changes its order. */
static bool has_new_order(const Pb__Need *wanted, const Pb__Need *own, const TypeUsage *usage,
                          const Pb__TableDefinition *previous)
{
    const Pb__Need *earlier = previous != NULL ? definition_find_same_name(previous, wanted) : NULL;

    return !type_sorts_alike(wanted, own) &&
           ((usage->is_created && !usage->has_other_source) ||
            (previous != NULL && previous->n_needs > 0 && (earlier == NULL || !type_sorts_alike(wanted, earlier))));
}

static bool is_good_enough(const Pb__Need *wanted, const Pb__Need *own)
{
    return wanted->kind == PB__NEED__KIND__ENUM && own->kind == PB__NEED__KIND__ENUM
               ? type_sorts_alike(wanted, own)
               : user_type_check_fit(wanted, own, 0, NULL);
}

/* For a type that a spoke created. */
static TypeUpdate choose_for_created(const Pb__Need *wanted, const Pb__Need *own, const TypeUsage *usage)
{
    g_autofree char *renaming = NULL;
    bool drops = false;

    if (usage->is_fed_by_other ||
        ((usage->is_held_by_other || usage->has_other_source) && is_good_enough(wanted, own))) {
        return TYPE_KEEP;
    }
    /* Dropping an attribute would destroy values in the site's tables. They keep those if the type is set aside. */
    if (type_has_attributes(wanted) && type_has_attributes(own)) {
        g_ptr_array_unref(type_attribute_statements(wanted, own, &drops));
        if (!drops || !usage->is_held_by_other) {
            return TYPE_ALTER;
        }
    } else if (wanted->kind == own->kind && !usage->is_held_by_other && enum_rename_label(wanted, own, &renaming) &&
               renaming != NULL) {
        return TYPE_ALTER;
    }
    return own->kind == PB__NEED__KIND__ROW_TYPE ? TYPE_KEEP : TYPE_REPLACE;
}

bool type_update_choose(Target *target, const Pb__Need *wanted, const Pb__Need *own,
                        const Pb__TableDefinition *previous, TypeUpdate *update, GError **error)
{
    TypeUsage usage = {0};

    *update = TYPE_KEEP;
    if (type_is_current(wanted, own) || wanted->kind == PB__NEED__KIND__BASE_TYPE ||
        wanted->kind == PB__NEED__KIND__MULTIRANGE || wanted->extension[0] != '\0' || own->extension[0] != '\0') {
        return true;
    }
    if (!read_usage(target, own, &usage, error)) {
        return false;
    }
    if (usage.is_created) {
        *update = choose_for_created(wanted, own, &usage);
    }
    /* With `ddl: stop`, the operator replaces the type, with the statements in the hint of the mismatch. */
    if (*update == TYPE_REPLACE && target->options->halts_on_ddl) {
        *update = TYPE_KEEP;
    }
    if (*update == TYPE_KEEP && has_new_order(wanted, own, &usage, previous)) {
        *update = usage.is_held_by_other || target->options->halts_on_ddl ? TYPE_REFUSE : TYPE_REPLACE;
    }
    return true;
}

/* The column hash is cleared, so that a repair cannot replace the load. */
static bool request_loads(Target *target, const char *label, GError **error)
{
    g_autofree char *sql = g_strdup_printf("UPDATE trailhub.tables SET state = 'awaiting', shape = 0 "
                                           "WHERE label IN (SELECT label FROM (%s) AS holders)",
                                           TYPE_HOLDERS_SQL);

    return pg_begin(target, error) && pg_execute(target, sql, PARAMETERS(label, target->source), error);
}

static void add_renaming(DdlScript *script, const char *type, const char *schema, const char *name)
{
    g_autofree char *quoted = quoted_identifier(name);

    ddl_script_add(script, STEP_REQUIRED, "ALTER TYPE %s RENAME TO %s", type, quoted);
    ddl_script_needs_owner(script, "TYPE", type);
    ddl_script_needs_schema(script, schema);
}

/* A site's own type is renamed, but never dropped. A range's multirange is renamed with it. */
static bool set_aside(Target *target, const char *label, GError **error)
{
    enum {
        LABEL,
        SCHEMA,
        NAME,
        SPARE_NAME
    };
    g_autoptr(DdlScript) script = ddl_script_new(label);
    g_autoptr(PGresult) types = pg_query(
        target,
        "SELECT t.oid::regtype, nspname, typname, $2::text || t.oid FROM pg_type t JOIN pg_namespace n ON "
        "n.oid = typnamespace WHERE t.oid IN ($1::regtype, (SELECT rngmultitypid FROM pg_range WHERE rngtypid = "
        "$1::regtype))",
        PARAMETERS(label, REPLACED_TYPE_PREFIX), error);
    bool ok = types != NULL && request_loads(target, label, error);

    for (int row = 0; ok && row < PQntuples(types); row++) {
        const char *schema = PQgetvalue(types, row, SCHEMA);

        log_info(target->who, "renames the type %s to \"%s\": the source has another of that name",
                 PQgetvalue(types, row, LABEL), PQgetvalue(types, row, SPARE_NAME));
        add_renaming(script, PQgetvalue(types, row, LABEL), schema, PQgetvalue(types, row, SPARE_NAME));
        ok = pg_write(target,
                      "UPDATE trailhub.created_objects SET kind = '" REPLACED "', object_name = $3 "
                      "WHERE (kind, schema_name, object_name) = ('type', $1, $2)",
                      PARAMETERS(schema, PQgetvalue(types, row, NAME), PQgetvalue(types, row, SPARE_NAME)), error);
    }
    return ok && ddl_script_run(script, target, error) && type_update_drop_unused(target, error);
}

static bool alter_type(Target *target, const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(own->label);
    bool drops = false;
    g_autoptr(GPtrArray) statements = type_attribute_statements(wanted, own, &drops);
    char *renaming = NULL;

    if (enum_rename_label(wanted, own, &renaming) && renaming != NULL) {
        g_ptr_array_add(statements, renaming);
    }
    for (guint i = 0; i < statements->len; i++) {
        ddl_script_add(script, STEP_REQUIRED, "%s", (const char *)statements->pdata[i]);
        ddl_script_needs_owner(script, own->kind == PB__NEED__KIND__ROW_TYPE ? "TABLE" : "TYPE", own->label);
    }
    return request_loads(target, own->label, error) && ddl_script_run(script, target, error);
}

bool type_update_run(Target *target, const Pb__Need *wanted, const Pb__Need *own, TypeUpdate update, GError **error)
{
    if (update == TYPE_REFUSE) {
        g_autofree char *sql = type_replacement_sql(wanted, own);

        error_set(error, ERROR_PROBLEM, "the source now sorts the labels of %s in another order than the target does",
                  own->label);
        return error_hint(error, "on the target: %s", sql);
    }
    return update == TYPE_ALTER ? alter_type(target, wanted, own, error) : set_aside(target, own->label, error);
}

/* A range's constructors keep their names when it is renamed, and only a superuser may rename them. So the new range is
 * created under temporary names, and then renamed. */
static bool create_range_by_renaming(Target *target, const Pb__Need *wanted, GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(wanted->label);
    g_autoptr(PGresult) names =
        pg_query(target,
                 "SELECT 'trailhub range ' || id, 'trailhub multirange ' || id, (parse_ident($1))[2] "
                 "FROM concat(pg_current_xact_id(), '.', (SELECT count(*) FROM pg_range)) AS id",
                 PARAMETERS(wanted->multirange), error);

    if (names == NULL) {
        return false;
    }
    g_autofree char *range = quoted_table(wanted->schema, PQgetvalue(names, 0, 0));
    g_autofree char *multirange = quoted_table(wanted->multirange_schema, PQgetvalue(names, 0, 1));
    Pb__Need spare = *wanted;
    spare.name = PQgetvalue(names, 0, 0);
    spare.multirange = multirange;
    g_autofree char *creation = definition_need_sql(&spare);
    ddl_script_add(script, STEP_REQUIRED, "%s", creation);
    ddl_script_needs_schema(script, wanted->schema);
    add_renaming(script, range, wanted->schema, wanted->name);
    add_renaming(script, multirange, wanted->multirange_schema, PQgetvalue(names, 0, 2));
    return ddl_script_run(script, target, error);
}

/* When the source renames a range, its multirange keeps its name. The target's old range is then in the way. */
bool type_update_create_range(Target *target, const Pb__Need *wanted, GError **refusal, GError **error)
{
    g_autofree char *sql = definition_need_sql(wanted);
    g_autoptr(PGresult) earlier = pg_query(
        target,
        "SELECT t.oid::regtype FROM pg_range JOIN pg_type t ON t.oid = rngtypid JOIN pg_namespace n ON n.oid = "
        "typnamespace JOIN trailhub.created_objects ON (kind, schema_name, object_name) = ('type', nspname, typname) "
        "WHERE rngmultitypid = to_regtype($1) AND source = $2",
        PARAMETERS(wanted->multirange, target->source), error);

    if (earlier == NULL || (PQntuples(earlier) > 0 && !set_aside(target, PQgetvalue(earlier, 0, 0), error)) ||
        !ddl_try(target, sql, refusal, error)) {
        return false;
    }
    if (*refusal == NULL || !database_failed_with(pg_database(target), DUPLICATE_FUNCTION)) {
        return true;
    }
    g_clear_error(refusal);
    return create_range_by_renaming(target, wanted, error);
}

bool type_update_drop_unused(Target *target, GError **error)
{
    bool ok = true;

    /* Dropping one type may leave another unused. */
    for (bool has_dropped = true; ok && has_dropped;) {
        g_autoptr(PGresult) types =
            pg_query(target, "SELECT schema_name, object_name FROM trailhub.created_objects WHERE kind = $1",
                     PARAMETERS(REPLACED), error);

        ok = types != NULL;
        has_dropped = false;
        for (int row = 0; ok && row < PQntuples(types); row++) {
            const char *schema = PQgetvalue(types, row, 0);
            const char *name = PQgetvalue(types, row, 1);
            g_autofree char *label = quoted_table(schema, name);
            g_autofree char *sql = g_strconcat("DROP TYPE IF EXISTS ", label, NULL);
            g_autoptr(GError) refusal = NULL;

            ok = pg_begin(target, error) && ddl_try(target, sql, &refusal, error) &&
                 (refusal != NULL || created_object_forget(target, REPLACED, schema, name, error));
            has_dropped = has_dropped || refusal == NULL;
        }
    }
    return ok;
}

static bool had_type(const Pb__TableDefinition *previous, const Pb__Column *column)
{
    for (size_t i = 0; i < previous->n_columns; i++) {
        if (previous->columns[i]->attnum == column->attnum) {
            return strcmp(previous->columns[i]->type, column->type) == 0;
        }
    }
    return false;
}

bool type_update_find_stale(Target *target, const Pb__Table *table, const Pb__TableDefinition *previous, bool *is_stale,
                            GError **error)
{
    g_autoptr(GString) types = array_new();
    g_autoptr(GString) bases = array_new();
    g_autoptr(GString) are_new = array_new();

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];

        if (column->type_oid >= FIRST_USER_OID) {
            array_add(types, column->type);
            array_add(bases, column->base_type);
            array_add(are_new, had_type(previous, column) ? "false" : "true");
        }
    }
    if (array_is_empty(types)) {
        return true;
    }
    g_autoptr(PGresult) stale =
        pg_query(target, STALE_TYPES_SQL, PARAMETERS(types->str, bases->str, are_new->str), error);
    *is_stale = *is_stale || PQntuples(stale) > 0;
    return stale != NULL;
}

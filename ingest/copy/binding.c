#include "ingest/copy/binding.h"

#include "base/log.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <inttypes.h>

static const char *const SCHEMA_HINTS[] = {
    [PB__FEED_FORMAT__OPENLOGREPLICATOR] = "or set \"schema\": 7 in OpenLogReplicator's format, for later changes",
    [PB__FEED_FORMAT__DEBEZIUM] = "or set value.converter.schemas.enable=true in the connector, for later changes",
    [PB__FEED_FORMAT__GOLDENGATE] = "GoldenGate's JSON has no column types; ora2pg can create the tables",
};

void binding_free(Binding *binding)
{
    if (binding != NULL) {
        target_table_free(binding->target_table);
        layout_clear(&binding->layout);
        g_free(binding);
    }
}

static Binding *binding_for(OracleTable *oracle, const FeedTable *feed)
{
    return g_memdup2(&(Binding){.oracle = oracle, .feed = feed}, sizeof(Binding));
}

static bool describe(const BindingScope *scope, Binding *binding, GError **error)
{
    Target *target = scope->target;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);

    if (!target->driver->describe(target, &(GPtrArray){(void **)&binding->layout.table, 1}, DESCRIBE_EXISTING, found,
                                  error)) {
        return binding->feed != NULL && !binding->feed->has_schema && binding->layout.table->n_map > 0 &&
               !error_is(*error, ERROR_RETRY) &&
               error_hint(
                   error,
                   "if the map reads a column that no record has named yet, add it to the copy's table until one has");
    }
    if (found->len > 0) {
        binding->target_table = g_ptr_array_steal_index(found, 0);
        binding->target_table->compares_old_values = binding->target_table->may_share_keys = true;
    }
    return true;
}

bool binding_lacks_column(const Binding *binding, uint32_t index, const char *why, GError **error)
{
    const FeedColumn *from = &binding->feed->columns[index];
    Pb__Column *column = layout_new_column(from);
    g_autofree char *name = quoted_identifier(column->name);

    error_set(error, ERROR_PROBLEM, "%s in the copy has no column %s, and %s", binding->layout.table->label,
              column->name, why);
    error_hint(
        error,
        "add it, and give the existing rows the values that they have in Oracle: ALTER TABLE %s ADD COLUMN %s %s",
        binding->layout.table->label, name, from->type != FEED_UNTYPED ? column->type : "TYPE");
    message_free(column);
    return error_hint(error, "or leave it out, with `exclude` for %s under feed.tables", binding->oracle->label);
}

/* Whether the copy still has a column that the feed has lost since the last change. */
static bool has_lost_column(const Binding *binding, const Pb__Table *in_copy)
{
    const Pb__Table *before = binding->oracle->state->layout;

    for (size_t i = 0; before != NULL && i < before->n_columns; i++) {
        const char *name = before->columns[i]->name;
        if (column_named(binding->layout.table, name) == NULL && column_named(in_copy, name) != NULL &&
            !oracle_table_excludes(binding->oracle, name)) {
            return true;
        }
    }
    return false;
}

/* Oracle logs no change for the rows that exist when a column is added. So it can be added here only if those rows have
 * NULL in it. */
static bool add_column(const BindingScope *scope, const Binding *binding, const Pb__Table *in_copy, uint32_t index,
                       bool has_rows, GError **error)
{
    const FeedColumn *from = &binding->feed->columns[index];
    const Pb__FeedTableState *state = binding->oracle->state;
    g_autofree char *name = name_in_copy(from->name);
    const bool is_new = state->layout != NULL && column_named(state->layout, name) == NULL;
    const bool is_announced = column_names_contain(state->added, state->n_added, name);

    if (has_rows && (from->has_default || from->is_not_null)) {
        return binding_lacks_column(binding, index, "Oracle may have given the existing rows a default", error);
    }
    if (has_rows && !is_new && !is_announced) {
        return binding_lacks_column(binding, index, "its rows may have values there in Oracle", error);
    }
    if (has_rows && !is_announced && has_lost_column(binding, in_copy)) {
        binding_lacks_column(binding, index, "the feed has lost another column, so Oracle may have renamed that",
                             error);
        return error_hint(error, "if Oracle has renamed a column, rename it in the copy instead");
    }
    Pb__Column *column = layout_new_column(from);
    const bool ok = scope->target->driver->feed->add_column(scope->target, binding->layout.table, column, error);
    if (ok) {
        log_info(scope->target->who, "adds the column %s to %s, as %s", name, binding->layout.table->label,
                 column->type);
    }
    message_free(column);
    return ok;
}

static bool add_columns(const BindingScope *scope, const Binding *binding, const Pb__Table *in_copy, GError **error)
{
    Target *target = scope->target;
    g_autoptr(Binding) bare = binding_new_bare(scope, binding->oracle, error);
    bool has_rows = false;
    bool ok = bare != NULL && (bare->target_table == NULL ||
                               target->driver->has_local_rows(target, bare->target_table, &has_rows, error));

    for (guint i = 0; ok && i < binding->layout.lacking->len; i++) {
        ok = add_column(scope, binding, in_copy, index_at(binding->layout.lacking, i), has_rows, error);
    }
    return ok;
}

static bool check_creatable(const BindingScope *scope, const Binding *binding, const char *label, uint64_t snapshot_scn,
                            GError **error)
{
    const Pb__FeedTableState *state = binding->oracle->state;

    if (state->layout != NULL && snapshot_scn <= MAX(state->changed_scn, state->snapshot_scn) &&
        strcmp(state->layout->label, label) == 0) {
        error_set(error, ERROR_PROBLEM, "%s is gone from the copy, but Oracle still changes it", label);
        oracle_table_hint_fill(binding->oracle, error);
        return error_hint(error, "or set `skip: true` for it");
    }
    if (!binding->feed->has_schema) {
        error_set(error, ERROR_PROBLEM, "the copy has no table %s, and the feed has no schema to create it from",
                  label);
        error_hint(error, "create the table in the copy, or set `skip: true` for %s", binding->oracle->label);
        return error_hint(error, "%s", SCHEMA_HINTS[scope->format]);
    }
    return true;
}

static bool create_table(const BindingScope *scope, const Binding *binding, GError **error)
{
    const Pb__Table *table = binding->layout.table;

    if (!scope->target->driver->feed->create_table(scope->target, table, error)) {
        return error_prefix(error, "cannot create %s in the copy: ", table->label);
    }
    log_info(scope->target->who, "creates %s%s", table->label,
             table->n_key > 0 ? "" : " without a key, because neither the feed nor `key` names one");
    return true;
}

static bool check_complete(const BindingScope *scope, OracleTable *oracle, uint64_t snapshot_scn, GError **error)
{
    if (!oracle_table_check_missed(oracle, snapshot_scn, error)) {
        return false;
    }
    if (oracle->state->has_missed) {
        oracle_tables_reset(scope->tables, oracle);
    }
    return true;
}

static bool check_sole_writer(const BindingScope *scope, const OracleTable *oracle, const Pb__Table *in_copy,
                              GError **error)
{
    const OracleTable *other = oracle_tables_find_writer(scope->tables, in_copy->label);

    if (other == NULL || other == oracle) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "both %s and %s would go to %s in the copy", other->label, oracle->label,
              in_copy->label);
    return error_hint(error, "give %s another `target` under feed.tables, or `skip: true`", oracle->label);
}

static bool remember(const BindingScope *scope, const Binding *binding, const Pb__Table *in_copy, GError **error)
{
    if (!check_sole_writer(scope, binding->oracle, in_copy, error)) {
        return false;
    }
    Pb__FeedTableState *state = oracle_tables_edit(scope->tables, binding->oracle);
    message_free(state->layout);
    state->layout = message_copy(binding->layout.table);
    message_take_text(&state->mapping, oracle_table_mapping(binding->oracle));
    state->definition = definition_hash(in_copy);
    return true;
}

static bool build_layout(const BindingScope *scope, Binding *binding, const Pb__Table *in_copy, GError **error)
{
    layout_clear(&binding->layout);
    return layout_build(&binding->layout, scope->format, binding->oracle, binding->feed, in_copy, error);
}

static bool bind_written(const BindingScope *scope, Binding *binding, const Pb__Table *in_copy, uint64_t snapshot_scn,
                         GError **error)
{
    g_autoptr(Pb__Table) changed = NULL;

    if (!check_complete(scope, binding->oracle, snapshot_scn, error) ||
        !oracle_table_check_columns(binding->oracle, binding->feed, error) ||
        (in_copy->oid == 0 && !check_creatable(scope, binding, in_copy->label, snapshot_scn, error)) ||
        !build_layout(scope, binding, in_copy, error)) {
        return false;
    }
    if (in_copy->oid == 0 || (binding->feed->has_schema && binding->layout.lacking->len > 0)) {
        if (!(in_copy->oid == 0 ? create_table(scope, binding, error) : add_columns(scope, binding, in_copy, error)) ||
            (changed = oracle_table_read_copy(binding->oracle, scope->target, error)) == NULL ||
            !build_layout(scope, binding, changed, error)) {
            return false;
        }
    }
    return describe(scope, binding, error) &&
           (binding->target_table != NULL ||
            error_set(error, ERROR_RETRY, "%s was dropped while it was read", in_copy->label)) &&
           remember(scope, binding, changed != NULL ? changed : in_copy, error);
}

Binding *binding_new(const BindingScope *scope, const FeedTable *feed, uint64_t snapshot_scn, GError **error)
{
    g_autoptr(Binding) binding = binding_for(oracle_tables_get(scope->tables, feed->schema, feed->name), feed);
    g_autoptr(Pb__Table) in_copy = oracle_table_read_copy(binding->oracle, scope->target, error);

    if (in_copy == NULL || (oracle_table_is_written(binding->oracle, in_copy) &&
                            !bind_written(scope, binding, in_copy, snapshot_scn, error))) {
        return NULL;
    }
    return g_steal_pointer(&binding);
}

Binding *binding_new_bare(const BindingScope *scope, OracleTable *oracle, GError **error)
{
    g_autoptr(Binding) binding = binding_for(oracle, NULL);
    g_autoptr(Pb__Table) in_copy = oracle_table_read_copy(oracle, scope->target, error);

    if (in_copy != NULL && oracle_table_is_written(oracle, in_copy)) {
        layout_build_bare(&binding->layout, oracle, in_copy);
        return check_sole_writer(scope, oracle, in_copy, error) && describe(scope, binding, error)
                   ? g_steal_pointer(&binding)
                   : NULL;
    }
    return in_copy != NULL ? g_steal_pointer(&binding) : NULL;
}

bool binding_new_stored(const BindingScope *scope, const char *label, uint64_t column_hash, Binding **binding,
                        GError **error)
{
    OracleTable *oracle = oracle_tables_find_writer(scope->tables, label);
    Pb__Table *table = oracle != NULL ? layout_as_it_was(oracle->state->layout, column_hash) : NULL;

    if (table == NULL) {
        return true;
    }
    *binding = binding_for(oracle, NULL);
    (*binding)->layout.table = table;
    return describe(scope, *binding, error);
}

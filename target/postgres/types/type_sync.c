#include "target/postgres/types/type_sync.h"

#include "base/log.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/locale.h"
#include "proto/message.h"

typedef struct {
    TypeCache *cache;
    const Pb__Table *table;
    Pb__TableDefinition *definition;
    const Pb__TableDefinition *previous;
    TypePlanner planner;
} TypeSync;

static void note_obstacle(const TypeSync *sync, uint32_t locale_use, char **obstacle)
{
    const char *why = locale_obstacle(locale_use & sync->planner.foreign_locale);

    if (why != NULL) {
        message_take_text(obstacle, g_strdup(why));
    }
}

static void note_column_obstacles(const TypeSync *sync, Pb__ColumnDefinition **columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        note_obstacle(sync, columns[i]->locale_use, &columns[i]->obstacle);
    }
}

/* Fails with `*refusal` if the rows depend on the object. */
static bool skip_object(TypeSync *sync, const Pb__Need *wanted, GError **refusal, GError **error)
{
    bool is_essential = wanted->holds_values;

    if (wanted->kind == PB__NEED__KIND__COLLATION) {
        /* Text is the same under any collation, but the order of a range's bounds is not. */
        is_essential = false;
        for (size_t i = 0; i < sync->definition->n_needs; i++) {
            const Pb__Need *other = sync->definition->needs[i];
            is_essential |= other->kind == PB__NEED__KIND__RANGE && strcmp(other->collation, wanted->label) == 0;
        }
        definition_drop_collation(sync->definition, wanted->label);
        sync->planner.foreign_locale |= USES_COLLATION;
    }
    if (is_essential) {
        return error_pass(error, refusal);
    }
    error_prefix(refusal, "%s of %s: ", wanted->label, sync->table->label);
    log_error(sync->cache->target->who, "does without", *refusal);
    return true;
}

/* Servers spell the same locale in different ways. So a collation is trusted if it is built in or a spoke created it.
 */
static bool use_collation(TypeSync *sync, const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_alike = strcmp(wanted->schema, "pg_catalog") == 0 ||
                    (strcmp(wanted->provider, own->provider) == 0 && strcmp(wanted->locale, own->locale) == 0 &&
                     strcmp(wanted->ctype, own->ctype) == 0 && strcmp(wanted->rules, own->rules) == 0);

    if (!is_alike && !type_cache_is_ours(sync->cache, wanted, &is_alike, error)) {
        return false;
    }
    if (is_alike && wanted->is_deterministic == own->is_deterministic) {
        return true;
    }
    error_set(&refusal, ERROR_PROBLEM, "the collation %s on the target is not the source's", own->label);
    return skip_object(sync, wanted, &refusal, error);
}

static bool run_step(TypeSync *sync, Pb__Need *wanted, GError **error)
{
    TypeCache *cache = sync->cache;
    TypePlanner planner = sync->planner;
    const TypeStep first = type_plan_step(&planner, wanted, type_cache_find(cache, wanted), NULL);
    g_autoptr(GError) obstacle = NULL;

    if ((first.may_update && !type_cache_update_type(cache, sync->definition, wanted, sync->previous, error)) ||
        ((first.action == TYPE_STEP_USE_TYPE || first.action == TYPE_STEP_MISMATCH) &&
         !type_cache_add_labels(cache, wanted, error))) {
        return false;
    }
    /* An update may have renamed the target's type. The source's must then be created. */
    planner.scope = first.may_update ? TYPES_CREATE_MISSING : planner.scope;
    const Pb__Need *own = type_cache_find(cache, wanted);
    switch (type_plan_step(&planner, wanted, own, &obstacle).action) {
    case TYPE_STEP_CREATE:
        note_column_obstacles(sync, wanted->columns, wanted->n_columns);
        return type_cache_add(cache, wanted, &obstacle, error) &&
               (obstacle == NULL || skip_object(sync, wanted, &obstacle, error));
    case TYPE_STEP_CANNOT_CREATE:
        return skip_object(sync, wanted, &obstacle, error);
    case TYPE_STEP_USE_EXTENSION:
        definition_move_extension(sync->definition, wanted, own->qualifier);
        return true;
    case TYPE_STEP_USE_COLLATION:
        return use_collation(sync, wanted, own, error);
    case TYPE_STEP_MISMATCH:
        return error_pass(error, &obstacle);
    default:
        return true;
    }
}

bool type_sync(TypeCache *cache, TypeScope scope, const Pb__Table *table, Pb__TableDefinition *definition,
               const Pb__TableDefinition *previous, GError **error)
{
    TypeSync sync = {cache, table, definition, previous, {scope, cache->target->options->halts_on_ddl, 0}};
    const bool creates = scope == TYPES_CREATE_MISSING;
    bool ok = pg_wait(cache->target, error) != NULL &&
              type_plan_read_locale(&sync.planner, pg_database(cache->target), definition->locale, error) &&
              (creates ? type_cache_look_up(cache, definition, error)
                       : definition->n_needs == 0 || type_cache_read_table(cache, table->label, error));

    for (size_t i = 0; ok && i < definition->n_needs; i++) {
        ok = run_step(&sync, definition->needs[i], error);
    }
    if (creates) {
        note_column_obstacles(&sync, definition->columns, definition->n_columns);
        for (size_t i = 0; i < definition->n_indexes; i++) {
            note_obstacle(&sync, definition->indexes[i]->locale_use, &definition->indexes[i]->obstacle);
        }
    }
    return ok && (!creates || type_cache_add_schema(cache, table->schema, error)) && type_cache_commit(cache, error);
}

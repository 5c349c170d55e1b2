#include "target/postgres/types/type_cache.h"

#include "postgres/client/quote.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/privileges.h"
#include "target/postgres/types/type_update.h"

TypeCache *type_cache_new(Target *target)
{
    TypeCache *cache = g_new(TypeCache, 1);

    *cache = (TypeCache){target, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, message_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_error_free), false};
    return cache;
}

void type_cache_free(TypeCache *cache)
{
    g_hash_table_unref(cache->schemas);
    g_hash_table_unref(cache->objects);
    g_hash_table_unref(cache->refusals);
    g_free(cache);
}

/* As in trailhub.created_objects. */
static const char *kind_of(const Pb__Need *need)
{
    return need_is_type(need)                        ? "type"
           : need->kind == PB__NEED__KIND__COLLATION ? "collation"
           : need->kind == PB__NEED__KIND__EXTENSION ? "extension"
                                                     : "routine";
}

/* An extension's schema is not part of its key, because a database has each extension only once. */
static char *key_of(const Pb__Need *need)
{
    GString *key = g_string_new(kind_of(need));

    quote_table(key, need->kind == PB__NEED__KIND__EXTENSION ? "" : need->schema, need->name);
    return g_string_free(key, FALSE);
}

static void *look_up(GHashTable *table, const Pb__Need *need)
{
    g_autofree char *key = key_of(need);
    return g_hash_table_lookup(table, key);
}

const Pb__Need *type_cache_find(const TypeCache *cache, const Pb__Need *wanted)
{
    return look_up(cache->objects, wanted);
}

/* Takes over `found`, which is NULL if reading it has failed. */
static bool store_all(TypeCache *cache, Pb__TableDefinition *found)
{
    g_autoptr(Pb__TableDefinition) owned = found;

    for (size_t i = 0; owned != NULL && i < owned->n_needs; i++) {
        g_hash_table_insert(cache->objects, key_of(owned->needs[i]), message_copy(owned->needs[i]));
    }
    return owned != NULL;
}

static bool read_same_names(TypeCache *cache, const Pb__TableDefinition *definition, GError **error)
{
    Database *database = pg_wait(cache->target, error);
    return database != NULL && store_all(cache, definition_read_same_names(database, definition, error));
}

/* Renaming a type changes the description of every type that contains it. */
static bool read_again(TypeCache *cache, const Pb__TableDefinition *definition, GError **error)
{
    g_hash_table_remove_all(cache->objects);
    return read_same_names(cache, definition, error);
}

bool type_cache_read_table(TypeCache *cache, const char *label, GError **error)
{
    Database *database = pg_wait(cache->target, error);

    g_hash_table_remove_all(cache->objects);
    return database != NULL && store_all(cache, definition_read_needs(database, label, error));
}

/* It waits in a new transaction, which holds no other lock and so cannot deadlock. That also makes the server's catalog
 * caches see what was created meanwhile. */
static bool lock_types(TypeCache *cache, GError **error)
{
    if (!cache->has_lock) {
        cache->has_lock = target_commit_in_place(cache->target, error) && pg_begin(cache->target, error) &&
                          pg_execute(cache->target,
                                     "SELECT pg_advisory_xact_lock(hashtext('trailhub.created_objects'))", NULL, error);
    }
    return cache->has_lock;
}

bool type_cache_commit(TypeCache *cache, GError **error)
{
    const bool had_lock = cache->has_lock;

    cache->has_lock = false;
    return !had_lock || (target_commit_in_place(cache->target, error) && pg_begin(cache->target, error));
}

static bool lacks_labels(const TypeCache *cache, const Pb__Need *wanted)
{
    const Pb__Need *own = type_cache_find(cache, wanted);

    if (own == NULL || own->kind != PB__NEED__KIND__ENUM) {
        return false;
    }
    g_autoptr(GPtrArray) statements = enum_add_label_statements(wanted, own);
    return statements->len > 0;
}

static bool lacks_something(const TypeCache *cache, const Pb__TableDefinition *definition)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *need = definition->needs[i];
        if (need->extension[0] == '\0' && look_up(cache->refusals, need) == NULL &&
            (type_cache_find(cache, need) == NULL || lacks_labels(cache, need))) {
            return true;
        }
    }
    return false;
}

bool type_cache_look_up(TypeCache *cache, const Pb__TableDefinition *definition, GError **error)
{
    if (lacks_something(cache, definition) && !read_same_names(cache, definition, error)) {
        return false;
    }
    return !lacks_something(cache, definition) ||
           (lock_types(cache, error) && read_same_names(cache, definition, error));
}

bool type_cache_is_ours(TypeCache *cache, const Pb__Need *wanted, bool *is_ours, GError **error)
{
    return created_object_exists(cache->target, kind_of(wanted), wanted->schema, wanted->name, is_ours, error);
}

static bool find_schema(TypeCache *cache, const char *schema, bool *exists, GError **error)
{
    return result_has_rows(
        pg_query(cache->target, "SELECT FROM pg_namespace WHERE nspname = $1", PARAMETERS(schema), error), exists);
}

bool type_cache_add_schema(TypeCache *cache, const char *schema, GError **error)
{
    Target *target = cache->target;
    g_autoptr(GString) sql = g_string_new("CREATE SCHEMA ");
    bool exists = !g_hash_table_add(cache->schemas, g_strdup(schema));

    if ((!exists && !find_schema(cache, schema, &exists, error)) ||
        (!exists && !(lock_types(cache, error) && find_schema(cache, schema, &exists, error)))) {
        return false;
    }
    quote_identifier(sql, schema);
    return exists || (privileges_check_schema(pg_database(target), schema, error) && ddl_run(target, sql->str, error) &&
                      created_object_add(target, "schema", schema, schema, error));
}

static void explain_refusal(const TypeCache *cache, const Pb__Need *wanted, const char *sql, GError **refusal)
{
    const Database *database = pg_database(cache->target);

    (*refusal)->code = ERROR_PROBLEM;
    error_prefix(refusal, "cannot create the %s %s on the target: ", kind_of(wanted), wanted->label);
    if (ddl_failed_on_name(cache->target)) {
        error_hint(refusal, "rename or drop what has that name on the target");
    } else if (wanted->kind == PB__NEED__KIND__EXTENSION) {
        g_autofree char *user = quoted_identifier(PQuser(database->connection));

        /* The hint creates the schema and the other extensions too, because the failed load rolls those back. */
        error_hint(refusal,
                   "%s the target, as a superuser: CREATE SCHEMA IF NOT EXISTS %s AUTHORIZATION %s; %s CASCADE",
                   database_failed_with(database, INSUFFICIENT_PRIVILEGE)
                       ? "on"
                       : "install the package that has it on the target's server; then on",
                   wanted->qualifier, user, sql);
    } else if (database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
        g_autofree char *privilege = g_strconcat("USAGE, CREATE ON SCHEMA ", wanted->qualifier, NULL);
        database_hint_grant(database, privilege, refusal);
    } else if (need_is_type(wanted)) {
        error_hint(refusal, "to keep its values as text, run on the target: CREATE DOMAIN %s AS text", wanted->label);
    } else {
        error_hint(refusal, "install its locale on the target's server, or create a collation of that name there");
    }
}

/* Returns the target's range that belongs to a multirange, or NULL. */
static const Pb__Need *find_range(const TypeCache *cache, const Pb__Need *wanted)
{
    GHashTableIter each;
    const Pb__Need *own = NULL;

    g_hash_table_iter_init(&each, cache->objects);
    while (wanted->kind == PB__NEED__KIND__MULTIRANGE && g_hash_table_iter_next(&each, NULL, (void **)&own)) {
        if (own->kind == PB__NEED__KIND__RANGE && strcmp(own->label, wanted->inner_type) == 0) {
            return own;
        }
    }
    return NULL;
}

static void refuse_multirange(const Pb__Need *range, const Pb__Need *wanted, GError **refusal)
{
    error_set(refusal, ERROR_PROBLEM, "the multirange of %s is not called %s on the target", wanted->inner_type,
              wanted->label);
    if (range == NULL) {
        return;
    }
    g_autofree char *name = quoted_identifier(wanted->name);
    g_autofree char *renamed = quoted_table(range->multirange_schema, wanted->name);
    g_autoptr(GString) sql = g_string_new(NULL);
    if (!g_str_has_suffix(range->multirange, wanted->label + strlen(wanted->qualifier))) {
        g_string_printf(sql, "ALTER TYPE %s RENAME TO %s; ", range->multirange, name);
    }
    error_hint(refusal, "on the target: %sCREATE SCHEMA IF NOT EXISTS %s; ALTER TYPE %s SET SCHEMA %s", sql->str,
               wanted->qualifier, renamed, wanted->qualifier);
}

static bool create_object(TypeCache *cache, Pb__Need *wanted, GError **refusal, GError **error)
{
    g_autofree char *sql = definition_need_sql(wanted);
    const Pb__Need *range = find_range(cache, wanted);

    if (wanted->kind == PB__NEED__KIND__COLLATION && strcmp(wanted->schema, "pg_catalog") == 0) {
        error_set(refusal, ERROR_PROBLEM, "the target's server has no collation %s", wanted->label);
        return true;
    }
    /* A multirange can only be created together with its range. */
    if (wanted->kind == PB__NEED__KIND__MULTIRANGE) {
        if (range == NULL || strcmp(range->multirange, wanted->label) != 0) {
            refuse_multirange(range, wanted, refusal);
        }
        return true;
    }
    if (sql == NULL) {
        return error_set(error, ERROR_CORRUPT, "%s is of a kind that this release cannot create", wanted->label);
    }
    if (!lock_types(cache, error) || !type_cache_add_schema(cache, wanted->schema, error) ||
        (wanted->kind == PB__NEED__KIND__RANGE && !type_cache_add_schema(cache, wanted->multirange_schema, error))) {
        return false;
    }
    if (wanted->kind == PB__NEED__KIND__ROW_TYPE) {
        return placeholder_table_create(cache->target, wanted, error);
    }
    if (!(wanted->kind == PB__NEED__KIND__RANGE ? type_update_create_range(cache->target, wanted, refusal, error)
                                                : ddl_try(cache->target, sql, refusal, error))) {
        return false;
    }
    if (*refusal != NULL) {
        explain_refusal(cache, wanted, sql, refusal);
        return true;
    }
    return created_object_add(cache->target, kind_of(wanted), wanted->schema, wanted->name, error);
}

bool type_cache_add(TypeCache *cache, Pb__Need *wanted, GError **refusal, GError **error)
{
    const GError *earlier = look_up(cache->refusals, wanted);

    if (earlier != NULL) {
        *refusal = g_error_copy(earlier);
        return true;
    }
    if (!create_object(cache, wanted, refusal, error)) {
        return false;
    }
    if (*refusal != NULL) {
        g_hash_table_insert(cache->refusals, key_of(wanted), g_error_copy(*refusal));
    } else {
        g_hash_table_insert(cache->objects, key_of(wanted), message_copy(wanted));
    }
    return true;
}

bool type_cache_update_type(TypeCache *cache, const Pb__TableDefinition *definition, const Pb__Need *wanted,
                            const Pb__TableDefinition *previous, GError **error)
{
    TypeUpdate update = TYPE_KEEP;

    /* Decide again once the lock is taken, because another source may have changed the type. */
    for (bool is_decided = false; !is_decided;) {
        const Pb__Need *own = type_cache_find(cache, wanted);

        update = TYPE_KEEP;
        if (own != NULL && !type_update_choose(cache->target, wanted, own, previous, &update, error)) {
            return false;
        }
        is_decided = update == TYPE_KEEP || cache->has_lock;
        if (!is_decided && !(lock_types(cache, error) && read_again(cache, definition, error))) {
            return false;
        }
    }
    return update == TYPE_KEEP ||
           (type_update_run(cache->target, wanted, type_cache_find(cache, wanted), update, error) &&
            read_again(cache, definition, error));
}

bool type_cache_add_labels(TypeCache *cache, const Pb__Need *wanted, GError **error)
{
    Pb__TableDefinition only = PB__TABLE_DEFINITION__INIT;
    bool is_ours = false;

    if (!lacks_labels(cache, wanted)) {
        return true;
    }
    only.needs = (Pb__Need **)&wanted;
    only.n_needs = 1;
    if (!lock_types(cache, error) || !read_same_names(cache, &only, error) ||
        !type_cache_is_ours(cache, wanted, &is_ours, error)) {
        return false;
    }
    g_autoptr(GPtrArray) statements = enum_add_label_statements(wanted, type_cache_find(cache, wanted));
    for (guint i = 0; is_ours && i < statements->len; i++) {
        if (!ddl_run(cache->target, statements->pdata[i], error)) {
            return false;
        }
    }
    return read_same_names(cache, &only, error);
}

#include "target/postgres/types/type_sync.h"

#include "base/log.h"
#include "postgres/compat/alter_type.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/locale.h"
#include "proto/message.h"

typedef struct {
    TypeCache *cache;
    Target *target;
    const Pb__Table *table;
    Pb__TableDefinition *definition;
    const Pb__TableDefinition *previous;
    uint32_t foreign_locale; /* the LocaleUse bits for which the target may give other results than the source */
} Provider;

static bool compare_locales(Provider *provider, GError **error)
{
    if (provider->definition->locale == NULL) {
        return true;
    }
    Database *database = pg_wait(provider->target, error);
    Pb__Locale *own = database != NULL ? locale_read(database, error) : NULL;
    if (own == NULL) {
        return false;
    }
    provider->foreign_locale = locale_differences(provider->definition->locale, own);
    message_free(own);
    return true;
}

static void note_locale_obstacle(const Provider *provider, uint32_t use, char **obstacle)
{
    const char *why = locale_obstacle(use & provider->foreign_locale);

    if (why != NULL) {
        message_take_text(obstacle, g_strdup(why));
    }
}

static void note_column_obstacles(const Provider *provider, Pb__ColumnDefinition **columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        note_locale_obstacle(provider, columns[i]->locale_use, &columns[i]->obstacle);
    }
}

static void note_obstacles(const Provider *provider)
{
    Pb__TableDefinition *definition = provider->definition;

    note_column_obstacles(provider, definition->columns, definition->n_columns);
    for (size_t i = 0; i < definition->n_indexes; i++) {
        note_locale_obstacle(provider, definition->indexes[i]->locale_use, &definition->indexes[i]->obstacle);
    }
}

/* Takes over `*refusal`. */
static bool do_without(Provider *provider, const Pb__Need *wanted, GError **refusal, GError **error)
{
    bool is_essential = wanted->holds_values;

    if (wanted->kind == PB__NEED__KIND__COLLATION) {
        /* Text is the same under any collation, but the order of a range's bounds is not. */
        is_essential = false;
        for (size_t i = 0; i < provider->definition->n_needs; i++) {
            const Pb__Need *other = provider->definition->needs[i];
            is_essential |= other->kind == PB__NEED__KIND__RANGE && strcmp(other->collation, wanted->label) == 0;
        }
        definition_drop_collation(provider->definition, wanted->label);
        provider->foreign_locale |= USES_COLLATION;
    }
    if (is_essential) {
        return error_pass(error, refusal);
    }
    error_prefix(refusal, "%s of %s: ", wanted->label, provider->table->label);
    log_error(provider->target->who, "does without", *refusal);
    return true;
}

static bool add(Provider *provider, Pb__Need *wanted, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    note_column_obstacles(provider, wanted->columns, wanted->n_columns);
    if (user_type_check_creatable(wanted, provider->foreign_locale, &refusal) &&
        !type_cache_add(provider->cache, wanted, &refusal, error)) {
        return false;
    }
    return refusal == NULL || do_without(provider, wanted, &refusal, error);
}

/* Servers spell a locale in their own ways, so one that a spoke created, or that came with the server, is trusted. */
static bool use_collation(Provider *provider, const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_alike = strcmp(wanted->schema, "pg_catalog") == 0 ||
                    (strcmp(wanted->provider, own->provider) == 0 && strcmp(wanted->locale, own->locale) == 0 &&
                     strcmp(wanted->ctype, own->ctype) == 0 && strcmp(wanted->rules, own->rules) == 0);

    if (!is_alike && !type_cache_is_ours(provider->cache, wanted, &is_alike, error)) {
        return false;
    }
    if (is_alike && wanted->is_deterministic == own->is_deterministic) {
        return true;
    }
    error_set(&refusal, ERROR_PROBLEM, "the collation %s on the target is not the source's", own->label);
    return do_without(provider, wanted, &refusal, error);
}

static bool use_type(Provider *provider, const Pb__Need *wanted, GError **error)
{
    return type_cache_add_labels(provider->cache, wanted, error) &&
           (!wanted->holds_values ||
            user_type_check_fit(wanted, type_cache_find(provider->cache, wanted), provider->foreign_locale, error));
}

static bool supply(Provider *provider, Pb__Need *wanted, GError **error)
{
    if (wanted->extension[0] != '\0') {
        return true;
    }
    if (need_is_type(wanted) &&
        !type_cache_update_type(provider->cache, provider->definition, wanted, provider->previous, error)) {
        return false;
    }
    const Pb__Need *own = type_cache_find(provider->cache, wanted);
    if (own == NULL) {
        return add(provider, wanted, error);
    }
    if (wanted->kind == PB__NEED__KIND__EXTENSION) {
        definition_move_extension(provider->definition, wanted, own->qualifier);
        return true;
    }
    return wanted->kind == PB__NEED__KIND__COLLATION ? use_collation(provider, wanted, own, error)
                                                     : use_type(provider, wanted, error);
}

bool type_sync_create(TypeCache *cache, Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                      const Pb__TableDefinition *previous, GError **error)
{
    Provider provider = {cache, target, table, definition, previous, 0};
    bool sound = compare_locales(&provider, error) && type_cache_look_up(cache, definition, error);

    for (size_t i = 0; sound && i < definition->n_needs; i++) {
        sound = supply(&provider, definition->needs[i], error);
    }
    note_obstacles(&provider);
    return sound && type_cache_add_schema(cache, table->schema, error) && type_cache_commit(cache, error);
}

static bool check(Provider *provider, Pb__Need *wanted, GError **error)
{
    const Pb__Need *own = type_cache_find(provider->cache, wanted);

    if (own != NULL && wanted->kind == PB__NEED__KIND__EXTENSION) {
        definition_move_extension(provider->definition, wanted, own->qualifier);
    }
    if (own == NULL || !own->holds_values || !need_is_type(wanted)) {
        return true;
    }
    /* An enum needs nothing else, so it can be replaced even here; and a spoke that halts only shows what to alter. */
    const bool updates = wanted->kind == PB__NEED__KIND__ENUM ||
                         (provider->target->options->halts_on_ddl && type_has_attributes(wanted));
    return updates && wanted->extension[0] == '\0' ? supply(provider, wanted, error)
                                                   : use_type(provider, wanted, error);
}

bool type_sync_check(TypeCache *cache, Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                     const Pb__TableDefinition *previous, GError **error)
{
    Provider provider = {cache, target, table, definition, previous, 0};
    bool sound = compare_locales(&provider, error) &&
                 (definition->n_needs == 0 || type_cache_read_table(cache, table->label, error));

    for (size_t i = 0; sound && i < definition->n_needs; i++) {
        sound = check(&provider, definition->needs[i], error);
    }
    return sound && type_cache_commit(cache, error);
}

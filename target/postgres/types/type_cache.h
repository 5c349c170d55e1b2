/* Caches the target's schemas, types, collations and extensions for one load, and creates or changes them.
 *
 * Several sources may want the same object at once. So changes are made under an advisory lock, in a short transaction
 * of their own, which also makes new enum labels usable. Taking the lock commits the open transaction. */
#pragma once

#include "proto/definition.pb-c.h"
#include "target/postgres/session/pg_target.h"

typedef struct TypeCache {
    Target *target;
    GHashTable *schemas;  /* the set of those that exist */
    GHashTable *objects;  /* from an object's kind and name to its Pb__Need */
    GHashTable *refusals; /* from the same to the GError of an attempt to create it */
    bool has_lock;
} TypeCache;

/* Borrows `target`. Free the cache after a failure or a rollback. */
TypeCache *type_cache_new(Target *target);
void type_cache_free(TypeCache *cache);

/* Reads the target's objects that have the names of the definition's needs, unless they are cached. If one is missing
 * or lacks labels, takes the lock and reads again. */
MUST_CHECK bool type_cache_look_up(TypeCache *cache, const Pb__TableDefinition *definition, GError **error);
/* Replaces the cached objects by those that the target's table `label` needs. */
MUST_CHECK bool type_cache_read_table(TypeCache *cache, const char *label, GError **error);
/* The target's object with the name of `wanted`, or NULL. Valid until the next change to the cache. */
const Pb__Need *type_cache_find(const TypeCache *cache, const Pb__Need *wanted);
/* Whether a spoke created that object. */
MUST_CHECK bool type_cache_is_ours(TypeCache *cache, const Pb__Need *wanted, bool *is_ours, GError **error);

/* These take the lock if they change anything. */

MUST_CHECK bool type_cache_add_schema(TypeCache *cache, const char *schema, GError **error);
/* If the target cannot create it, this sets `*refusal`, with a hint, and succeeds. It is not tried again. */
MUST_CHECK bool type_cache_add(TypeCache *cache, Pb__Need *wanted, GError **refusal, GError **error);
/* Alters the target's type, or renames it so that it is missing: see type_update.h. */
MUST_CHECK bool type_cache_update_type(TypeCache *cache, const Pb__TableDefinition *definition, const Pb__Need *wanted,
                                       const Pb__TableDefinition *previous, GError **error);
/* Adds the missing labels to an enum, if a spoke created it. */
MUST_CHECK bool type_cache_add_labels(TypeCache *cache, const Pb__Need *wanted, GError **error);

/* If the lock was taken, commits and begins a new transaction. */
MUST_CHECK bool type_cache_commit(TypeCache *cache, GError **error);

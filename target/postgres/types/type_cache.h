/* The target's schemas, types, collations and extensions, as far as one load has looked, and the adding to them.
 *
 * Several sources may want the same object at once. So objects are added in turns: a turn is a short transaction of its
 * own, under a lock, which also makes new enum labels usable. Taking one commits the ledger's transaction. */
#pragma once

#include "proto/definition.pb-c.h"
#include "target/postgres/session/pg_target.h"

typedef struct {
    Target *target;
    GHashTable *schemas;  /* the set of those that exist */
    GHashTable *objects;  /* from an object's kind and name to its Pb__Need */
    GHashTable *refusals; /* from the same to the GError of an attempt to create it */
    bool has_lock;
} TypeCache;

/* Borrows the ledger. After a failure or a rollback, free it. */
TypeCache *type_cache_new(Target *target);
void type_cache_free(TypeCache *cache);

/* Looks up the namesakes of the definition's needs, unless they are known. If one is missing or lacks labels, takes a
 * turn and looks again. */
MUST_CHECK bool type_cache_look_up(TypeCache *cache, const Pb__TableDefinition *definition, GError **error);
/* Forgets all objects but those that the target's table `label` needs. */
MUST_CHECK bool type_cache_read_table(TypeCache *cache, const char *label, GError **error);
/* NULL if the target has no namesake. Valid until the next change to the stock. */
const Pb__Need *type_cache_find(const TypeCache *cache, const Pb__Need *wanted);
/* Whether a spoke has created that namesake. */
MUST_CHECK bool type_cache_is_ours(TypeCache *cache, const Pb__Need *wanted, bool *is_ours, GError **error);

/* These take a turn if they change anything. */

MUST_CHECK bool type_cache_add_schema(TypeCache *cache, const char *schema, GError **error);
/* Creates and records it. If the target cannot, sets `*refusal`, with a hint, and succeeds; it is not tried again. */
MUST_CHECK bool type_cache_add(TypeCache *cache, Pb__Need *wanted, GError **refusal, GError **error);
/* Alters the namesake of one of the definition's types, or sets it aside so that it is missing, as type_update.h says.
 */
MUST_CHECK bool type_cache_update_type(TypeCache *cache, const Pb__TableDefinition *definition, const Pb__Need *wanted,
                                       const Pb__TableDefinition *previous, GError **error);
/* Gives an enum that a spoke has created the labels that it lacks, and leaves any other alone. */
MUST_CHECK bool type_cache_add_labels(TypeCache *cache, const Pb__Need *wanted, GError **error);

/* Commits the turn, if one was taken, and leaves the ledger in a transaction. */
MUST_CHECK bool type_cache_commit(TypeCache *cache, GError **error);

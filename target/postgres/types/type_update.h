/* Has a target's type follow the source's type of the same name, in the ledger's transaction.
 *
 * A type that cannot be altered to match is set aside under another name, so that the source's can be created. The
 * tables that hold it await a load, which converts their columns, and it is dropped once nothing uses it. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    TYPE_KEEP,    /* it is current, or it is not for a spoke to change */
    TYPE_ALTER,   /* in place */
    TYPE_REPLACE, /* by setting it aside */
    TYPE_REFUSE,  /* the source now sorts it differently, and it is not for a spoke to change */
} TypeUpdate;

/* Whether another source feeds the target too, and so may share its types. */
MUST_CHECK bool type_update_has_other_source(Target *target, bool *has_other, GError **error);
/* `former` is the definition that the table in question last took, or NULL. Changes nothing. */
MUST_CHECK bool type_update_choose(Target *target, const Pb__Need *wanted, const Pb__Need *own,
                                   const Pb__TableDefinition *previous, TypeUpdate *update, GError **error);
/* For any but TYPE_KEEP. The roster has to be read again afterwards. */
MUST_CHECK bool type_update_run(Target *target, const Pb__Need *wanted, const Pb__Need *own, TypeUpdate update,
                                GError **error);
/* Creates a range although an earlier one has the name of its multirange or of its constructors. As ddl_try(). */
MUST_CHECK bool type_update_create_range(Target *target, const Pb__Need *wanted, GError **refusal, GError **error);
/* Drops the types that were set aside, as far as nothing uses them. */
MUST_CHECK bool type_update_drop_unused(Target *target, GError **error);
/* For a table that carries a definition without all its needs: sets `*is_stale` if only a load can tell whether the
 * target's types are still the source's. */
MUST_CHECK bool type_update_find_stale(Target *target, const Pb__Table *table, const Pb__TableDefinition *previous,
                                       bool *is_stale, GError **error);

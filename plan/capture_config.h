/* The part of the configuration that a capture needs, in the form in which the hub sends it. It has no DSN. */
#pragma once

#include "config/config.h"
#include "proto/plan.pb-c.h"

Pb__Spec *spec_from_config(const Config *config, const ConfigSource *source);

/* The same for two specs that differ only in the files and lines that they come from. Never 0. */
uint64_t spec_digest(const Pb__Spec *spec);

/* The entry with that name, or else the wildcard of its schema, or NULL. */
const Pb__TableSpec *spec_entry(const Pb__Spec *spec, const char *schema, const char *name);

/* Maps GUINT_TO_POINTER() of each table's OID to the table. `plan` may be NULL. */
GHashTable *tables_by_oid(const Pb__Plan *plan);

/* These map each name to its index, for index_in(). They borrow the names. */
GHashTable *spokes_by_name(Pb__Spoke *const *spokes, size_t count);
GHashTable *tables_by_label(const Pb__Plan *plan);

/* Negative if the name is unknown. */
static inline int64_t index_in(GHashTable *indexes, const char *name)
{
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(indexes, name)) - 1;
}

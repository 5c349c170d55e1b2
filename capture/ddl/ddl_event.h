/* An event that the event trigger has written into the log. The SQL in capture/event_trigger/ makes it. No I/O. */
#pragma once

#include "postgres/catalog/description.h"
#include "proto/value.h"

typedef enum {
    DDL_TABLE,       /* has the whole description of the table `oid` */
    DDL_UNDESCRIBED, /* the table or leaf `oid` is no longer published, or could not be described */
    DDL_LABELS,      /* has the labels of the enum `oid`, before and after */
    DDL_LEAVES,      /* has some leaves of the table `oid` */
    DDL_REWRITTEN,   /* the leaf `oid` was rewritten */
    DDL_DROPPED,     /* `relations` and `indexes` were dropped */
    DDL_DETACHED,    /* `relations` have left `tables` */
} DdlEventKind;

/* What does not belong to its kind is 0, NULL or empty. */
typedef struct {
    DdlEventKind kind;
    uint64_t xid; /* of the transaction that wrote it */
    uint32_t oid;
    char *schema;
    char *name;
    char *quoted_schema;
    char *quoted_name;
    Description description;
    Rows *former_labels; /* like the description's `column_enums` */
    bool is_read_committed;

    /* Sets of GUINT_TO_POINTER(OID). */
    GHashTable *fresh_leaves; /* newly published, and empty */
    GHashTable *relations;
    GHashTable *indexes;
    GHashTable *tables;

    /* The snapshot in which the description was read. */
    uint64_t next_xid;
    GHashTable *open_xids;
} DdlEvent;

/* A DDL_TABLE event that has seen every transaction. The caller adds its names and description. */
DdlEvent *ddl_event_new(uint32_t oid);
/* From a logical message in the transaction `xid`. NULL unless it was signed with `key` for that transaction. */
DdlEvent *ddl_event_from_message(const Value *content, const char *key, uint32_t xid);
/* From the table trailhub.schema_changes, which a backlog from before an upgrade has. NULL if the value is damaged. */
DdlEvent *ddl_event_from_row(const Value *value);
void ddl_event_free(DdlEvent *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlEvent, ddl_event_free)

/* Whether the description shows what the transaction `xid` has done. */
bool ddl_event_has_seen(const DdlEvent *event, uint64_t xid);

static inline bool oids_contain(GHashTable *oids, uint32_t oid)
{
    return g_hash_table_contains(oids, GUINT_TO_POINTER(oid));
}

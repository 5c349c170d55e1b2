#include "plan/load_reason.h"

#include "base/log.h"
#include "proto/message.h"
#include "proto/record.h"

static const char *const TEXTS[] = {
    [PB__LOAD_REASON__CHANGED_ON_SOURCE] = "it has changed on the source in a way that the log does not show",
    [PB__LOAD_REASON__COLUMN_ADDED] = "a column was added",
    [PB__LOAD_REASON__COLUMN_DROPPED] = "a column was dropped",
    [PB__LOAD_REASON__COLUMN_RENAMED] = "a column was renamed or replaced",
    [PB__LOAD_REASON__COLUMN_RETYPED] = "a column has another type",
    [PB__LOAD_REASON__MONEY_ADDED] = "a money column was added, so the currency units must be compared",
    [PB__LOAD_REASON__RULE_COLUMN_CHANGED] = "a column that its rule reads has another type, collation or enum label",
    [PB__LOAD_REASON__REWRITTEN] = "the source has rewritten it, which may have changed its rows",
    [PB__LOAD_REASON__LABEL_RENAMED] = "a label of an enum was renamed",
    [PB__LOAD_REASON__LABEL_RENAMED_IN_FLIGHT] =
        "a label of an enum was renamed while a transaction that had written it was open",
    [PB__LOAD_REASON__OBJECT_RENAMED] =
        "an object that its rows name, by regclass or a similar type, was renamed or dropped",
    [PB__LOAD_REASON__LEAF_ADDED] = "it has a new partition or child that may hold rows",
    [PB__LOAD_REASON__LEAF_REMOVED] = "a partition or child was detached or dropped",
    [PB__LOAD_REASON__LEAF_REPUBLISHED] =
        "it, or one of its partitions, was out of the publication or detached for a while",
    [PB__LOAD_REASON__LEAF_TRUNCATED] = "some of its partitions or children were truncated",
    [PB__LOAD_REASON__OLD_ROW_MISSING] = "its replica identity has logged too little of a row",
    [PB__LOAD_REASON__CHANGE_NOT_DESCRIBED] =
        "capture could not apply a change to its definition directly, and had to read the catalog again",
    [PB__LOAD_REASON__CHANGED_WHILE_READ] = "its definition changed while capture was reading the catalog",
    [PB__LOAD_REASON__RULE_FAILED] = RULE_FAILED_REASON,
    [PB__LOAD_REASON__ROWS_NOT_STORED] = "the hub's row store lacks its rows",
    [PB__LOAD_REASON__ANCHOR_NOT_STORED] =
        "its rows go where those of another table go, and the hub must read that table again",
    [PB__LOAD_REASON__COLUMNS_CHANGED] = "its columns have changed",
    [PB__LOAD_REASON__TABLE_REPLACED] = "the source has another table under its name",
    [PB__LOAD_REASON__LOAD_HASH_CHANGED] =
        "its key, partitions, composite types, links to other tables or mapping have changed",
    [PB__LOAD_REASON__RULE_CHANGED] =
        "its rule, a var in that rule, or the rule of a table that it depends on has changed",
    [PB__LOAD_REASON__NOT_REPLICABLE] = "the source cannot replicate it for now",
    [PB__LOAD_REASON__CONFIGURED_AGAIN] = "it is in the configuration again",
    [PB__LOAD_REASON__CANNOT_ALTER] = "its new definition cannot be applied to the rows on the target",
    [PB__LOAD_REASON__CANNOT_OVERWRITE] = "one row is not enough to overwrite what differs",
    [PB__LOAD_REASON__RULE_CHANGE_INTERRUPTED] = "the snapshot for the rule change was interrupted",
    [PB__LOAD_REASON__MISSED_CHANGE] = "its definition on the source is not the one that the target has recorded",
    [PB__LOAD_REASON__RESYNC] =
        "`trailhub resync` asks for it, or it has refused a change after its definition changed",
    [PB__LOAD_REASON__TRAIL_GAP] = "the trail no longer has the changes after this position",
    [PB__LOAD_REASON__OBJECT_MISSING] = "a value names an object that the target lacks",
    [PB__LOAD_REASON__TARGET_RESTORED] = "a dump was restored on the target",
    [PB__LOAD_REASON__TARGET_TRUNCATED] = "it has been truncated on the target",
    [PB__LOAD_REASON__TARGET_TYPE_ALTERED] = "a type has been altered on the target",
    [PB__LOAD_REASON__DEPENDENCY_CHANGED] =
        "lc_monetary, or a function, search configuration or locale library that a generated column uses, has changed",
};

const char *load_reason_text(Pb__LoadReason reason)
{
    return reason < G_N_ELEMENTS(TEXTS) && TEXTS[reason] != NULL ? TEXTS[reason] : "the reason is unknown";
}

char *load_reason_describe(Pb__LoadReason reason, const char *detail)
{
    return g_strconcat(load_reason_text(reason), detail != NULL && detail[0] != '\0' ? ": " : NULL, detail, NULL);
}

void load_reason_log(const char *who, const char *tables, Pb__LoadReason reason, const char *detail)
{
    g_autofree char *text = load_reason_describe(reason, detail);

    log_info(who, "copies %s again: %s", tables, text);
}

void table_request_load(Pb__Table *table, Pb__LoadReason reason, const char *anchor)
{
    if (table->change->needs_load == PB__LOAD_REASON__NO_LOAD) {
        table->change->needs_load = reason;
        message_take_text(&table->change->load_anchor, g_strdup(anchor));
    }
}

void record_write_needs_load(GString *out, uint32_t table, Pb__LoadReason reason, const char *anchor)
{
    g_autofree char *text = load_reason_describe(reason, anchor);

    record_write(out, RECORD_NEEDS_LOAD, table, text, strlen(text));
}

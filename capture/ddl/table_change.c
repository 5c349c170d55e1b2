#include "capture/ddl/table_change.h"

#include "capture/ddl/enum_labels.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/map_columns.h"
#include "capture/plan/plan_builder.h"
#include "capture/plan/table_hashes.h"
#include "plan/capture_config.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "plan/type_oids.h"
#include "postgres/catalog/column_names.h"
#include "postgres/definition/column_definitions.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/money.h"

static Pb__LoadReason find_leaf_change(Pb__Table *table, const Pb__Table *before, const DdlEvent *event)
{
    const Pb__SourceState *old = before->on_source;
    const Pb__SourceState *new = table->on_source;

    /* Both lists are in the order of their OIDs. */
    for (size_t had = 0, has = 0; had < old->n_leaves || has < new->n_leaves;) {
        if (has == new->n_leaves || (had < old->n_leaves && old->leaves[had]->oid < new->leaves[has]->oid)) {
            if (!table_can_delete_leaf(before, old->leaves[had])) {
                return PB__LOAD_REASON__LEAF_REMOVED;
            }
            MESSAGE_APPEND(table->change, removed_bounds, g_strdup(old->leaves[had]->bounds));
            had++;
        } else if (had == old->n_leaves || new->leaves[has]->oid < old->leaves[had]->oid) {
            if (!oids_contain(event->fresh_leaves, new->leaves[has++]->oid)) {
                return PB__LOAD_REASON__LEAF_ADDED;
            }
        } else if (old->leaves[had]->file != new->leaves[has]->file &&new->attributes != old->attributes) {
            /* A rewrite has an event of its own, but the trigger may have missed it. */
            return PB__LOAD_REASON__REWRITTEN;
        } else if (old->leaves[had++]->history != new->leaves[has++]->history) {
            return PB__LOAD_REASON__LEAF_REPUBLISHED;
        }
    }
    return PB__LOAD_REASON__NO_LOAD;
}

bool table_change_compare_leaves(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before, const DdlEvent *event)
{
    table->change->needs_load = find_leaf_change(table, before, event);
    /* A new leaf with rows may have had excluded columns under another entry. Only the poll can tell. */
    return !table->change->needs_load || table->on_source->n_leaves <= before->on_source->n_leaves ||
           !filter_guard_spec_has_columns(plan->spec);
}

static uint32_t type_family(const Pb__Column *column)
{
    return column->base_type_oid == OID_VARCHAR ? OID_TEXT : column->base_type_oid;
}

/* Either may be NULL. */
static bool compares_alike(const Pb__Column *column, const Pb__Column *earlier)
{
    return column != NULL && earlier != NULL && type_family(earlier) == type_family(column) &&
           strcmp(earlier->collation, column->collation) == 0;
}

bool table_change_takes_name(const Pb__Column *column, const Pb__Table *before)
{
    for (size_t i = 0; i < before->n_columns; i++) {
        if (before->columns[i]->attnum != column->attnum && strcmp(before->columns[i]->name, column->name) == 0) {
            return true;
        }
    }
    return table_is_unsent_column(before, column->name);
}

static bool is_read_by_map(const Pb__Table *table, const Pb__Column *column)
{
    for (size_t i = 0; i < table->n_map; i++) {
        if (column_names_contain(table->map[i]->names, table->map[i]->n_names, column->name)) {
            return true;
        }
    }
    return false;
}

bool table_change_check_rule(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before)
{
    g_autoptr(GHashTable) constants = plan_constants(plan);
    g_autoptr(GError) failure = NULL;
    g_autoptr(CompiledRule) rule = table_rule_compile(&(TableRule){plan, constants, table}, &failure);
    size_t count = 0;

    if (rule == NULL) {
        return false;
    }
    rule_mark_payload(rule, table);
    const uint32_t *read = rule_columns(rule, &count);
    for (size_t i = 0; i < count; i++) {
        const Pb__Column *column = table->columns[read[i]];
        const Pb__Column *earlier = table_column(before, column->attnum);

        if (!compares_alike(column, earlier) || !enum_labels_are_kept_by_column(column, earlier)) {
            table_request_load(table, PB__LOAD_REASON__RULE_COLUMN_CHANGED, NULL);
        } else if (table_change_takes_name(column, before)) {
            table_request_load(table, PB__LOAD_REASON__COLUMN_RENAMED, NULL);
        }
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        if (is_read_by_map(table, table->columns[i]) && table_change_takes_name(table->columns[i], before)) {
            table_request_load(table, PB__LOAD_REASON__COLUMN_RENAMED, NULL);
        }
    }
    table->change->renames_labels = !enum_labels_are_kept(table, before, LABELS_SAME_NAMES);
    if (table->change->renames_labels && table->n_map > 0) {
        table_request_load(table, PB__LOAD_REASON__LABEL_RENAMED, NULL);
    }
    return true;
}

static bool is_same_enum(const Rows *labels, int row, int other)
{
    return rows_integer(labels, row, ENUM_ATTNUM) == rows_integer(labels, other, ENUM_ATTNUM) &&
           rows_integer(labels, row, ENUM_OID) == rows_integer(labels, other, ENUM_OID);
}

void table_change_add_enum(Pb__TableDefinition *definition, const Rows *labels, int first)
{
    Pb__Need *need = MESSAGE_NEW(need);

    need->kind = PB__NEED__KIND__ENUM;
    need->schema = rows_copy(labels, first, ENUM_SCHEMA);
    need->name = rows_copy(labels, first, ENUM_NAME);
    need->label = rows_copy(labels, first, ENUM_TYPE);
    if (definition_find_same_name(definition, need) != NULL) {
        message_free(need);
        return;
    }
    for (int row = first; row < rows_count(labels) && is_same_enum(labels, row, first); row++) {
        MESSAGE_APPEND(need, labels, rows_copy(labels, row, ENUM_LABEL));
    }
    MESSAGE_APPEND(definition, needs, need);
}

static void add_enums(Pb__Table *table, const Pb__Table *before, const DdlEvent *event)
{
    const Rows *labels = event->description.column_enums;
    /* A label can change while a statement on the table is open. The event then has the old labels. */
    const bool are_outdated = !ddl_event_has_seen(event, before->on_source->labels_changed_by_xid);

    for (int row = 0; row < rows_count(labels); row++) {
        Pb__Column *column = table_column(table, rows_integer(labels, row, ENUM_ATTNUM));

        if (column == NULL || (row > 0 && is_same_enum(labels, row, row - 1))) {
            continue;
        }
        const Pb__Column *earlier = table_column(before, column->attnum);
        if (are_outdated && earlier != NULL && earlier->type_oid == column->type_oid) {
            enum_labels_copy(column, earlier);
        } else if (!table_excludes(table, column->name)) {
            table_change_add_enum(table->change->definition, labels, row);
        }
    }
}

/* The values of new columns in the row store's rows, which have the excluded columns too. Text that is not ASCII would
 * have to be converted to the source's encoding, and so is left out. */
static void add_fills(Pb__Table *table, const Pb__Table *before, const DdlEvent *event)
{
    g_autoptr(Pb__TableDefinition) all = MESSAGE_NEW(table_definition);

    column_definitions_from(event->description.column_definitions, &all->columns, &all->n_columns);
    for (size_t i = 0; i < all->n_columns; i++) {
        const Pb__ColumnDefinition *column = all->columns[i];

        if (table_column(before, column->attnum) == NULL &&
            (g_str_is_ascii(column->missing) || strcmp(table->encoding, "UTF8") == 0)) {
            Pb__Fill *fill = MESSAGE_NEW(fill);

            fill->attnum = column->attnum;
            fill->is_null = !column->has_missing;
            fill->text = g_strdup(column->missing);
            MESSAGE_APPEND(table->change, fills, fill);
        }
    }
}

/* A table with the event's name, and with what no DDL statement on it can change. */
static Pb__Table *new_bare_table(const Pb__Table *before, const DdlEvent *event)
{
    const Pb__Alias *target = before->routing->target;
    Pb__Table *bare = MESSAGE_NEW(table);

    bare->oid = before->oid;
    bare->schema = g_strdup(before->schema);
    bare->name = g_strdup(event->name);
    bare->label = g_strconcat(event->quoted_schema, ".", event->quoted_name, NULL);
    bare->encoding = g_strdup(before->encoding);
    bare->is_multibyte = before->is_multibyte;
    for (size_t i = 0; i < before->n_upstreams; i++) {
        MESSAGE_APPEND(bare, upstreams, (Pb__Upstream *)message_copy(before->upstreams[i]));
    }
    plan_builder_copy_ddl_state(bare->on_source, before->on_source);
    bare->on_source->hypertable = before->on_source->hypertable;
    bare->routing->rank = before->routing->rank;
    bare->routing->is_anchor = before->routing->is_anchor;
    for (size_t i = 0; i < before->routing->n_links; i++) {
        MESSAGE_APPEND(bare->routing, links, (Pb__TableLink *)message_copy(before->routing->links[i]));
    }
    bare->routing->target = target != NULL ? message_copy(target) : NULL;
    /* Only a wildcard's table can be renamed and keep its entry, so the target has the same name in another schema. */
    if (target != NULL && strcmp(bare->name, before->name) != 0) {
        const size_t schema_length = strlen(target->label) - (strlen(before->label) - strlen(event->quoted_schema));

        message_take_text(&bare->routing->target->name, g_strdup(bare->name));
        message_take_text(&bare->routing->target->label,
                          g_strdup_printf("%.*s.%s", (int)schema_length, target->label, event->quoted_name));
    }
    return bare;
}

/* Whether no other table has its target, and the columns of its links are still there and compare as they did. */
static bool fits_other_tables(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before)
{
    bool fits = true;

    for (size_t i = 0; fits && i < plan->n_tables; i++) {
        const Pb__Table *other = plan->tables[i];

        fits = other == before || strcmp(table_target(other).label, table_target(table).label) != 0;
        for (size_t k = 0; k < other->routing->n_links; k++) {
            const Pb__TableLink *link = other->routing->links[k];
            const uint32_t *attnums = link->anchor == table->oid ? link->theirs : other == before ? link->own : NULL;

            for (size_t part = 0; fits && attnums != NULL && part < link->n_own; part++) {
                fits = compares_alike(table_column(table, attnums[part]), table_column(before, attnums[part]));
            }
        }
    }
    return fits;
}

/* Returns false if the table is lost. */
static bool complete(const Pb__Plan *plan, CatalogTable *described, const Pb__Table *before, const DdlEvent *event)
{
    Pb__Table *table = described->table;
    g_autoptr(Pb__FilterGuard) known = column_filter_recall(before);
    const char *place = NULL;

    if (plan->log_oid == 0) {
        column_filter_assume_renames(known, table);
    }
    if (described->key_error != NULL || !fits_other_tables(plan, table, before) ||
        !column_filter_decide(table, described->spec, known, NULL) || !map_columns_check(table, before, &place, NULL) ||
        !plan_builder_check_prepared(described, NULL) || !table_change_compare_leaves(plan, table, before, event)) {
        return false;
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        Pb__Column *column = table->columns[i];
        const Pb__Column *earlier = table_column(before, column->attnum);

        message_take_text(&column->layout, g_strdup(earlier != NULL ? earlier->layout : NULL));
        /* Only a load makes the target compare its unit of money with the source's. */
        if (earlier == NULL && type_is_money(column->base_type_oid) && !table_excludes(table, column->name)) {
            table_request_load(table, PB__LOAD_REASON__MONEY_ADDED, NULL);
        }
    }
    table_set_hashes(table);
    table->change->definition = definition_from(table, &event->description);
    if (table_is_in_row_store(table)) {
        add_fills(table, before, event);
    }
    add_enums(table, before, event);
    return table_change_check_rule(plan, table, before);
}

Pb__Table *table_change_lose(const Pb__Table *before)
{
    Pb__Table *lost = message_copy(before);

    lost->change->is_lost = true;
    table_forget_change(lost);
    return lost;
}

Pb__Table *table_change_from_event(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event)
{
    const Pb__TableSpec *entry = spec_entry(plan->spec, before->schema, before->name);

    if (event->kind != DDL_TABLE || spec_entry(plan->spec, event->schema, event->name) != entry ||
        rows_count(event->description.structures) != 1) {
        return table_change_lose(before);
    }
    g_autoptr(CatalogTable) described = catalog_table_from(new_bare_table(before, event), entry, &event->description);
    return complete(plan, described, before, event) ? g_steal_pointer(&described->table) : table_change_lose(before);
}

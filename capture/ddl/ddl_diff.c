#include "capture/ddl/ddl_diff.h"

#include "capture/ddl/enum_labels.h"
#include "capture/ddl/plan_history.h"
#include "capture/plan/column_filter.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/map_columns.h"
#include "capture/plan/plan_builder.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "plan/spec.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "plan/type_oids.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"

/* ALTER TYPE ... USING can change every value and leave the columns as they were. It shows as new files together with
 * new catalog rows. TRUNCATE and VACUUM FULL seldom make the latter, and then cost a load that was not needed. */
Pb__LoadReason ddl_diff_find_rewrite(const Pb__Table *table, const Pb__Table *before)
{
    if (table->on_source->files != before->on_source->files &&
        table->on_source->attributes != before->on_source->attributes) {
        return PB__LOAD_REASON__REWRITTEN;
    }
    return enum_labels_are_untouched(table, before) ? PB__LOAD_REASON__NO_LOAD : PB__LOAD_REASON__LABEL_RENAMED;
}

static bool vacate(Pb__Table *table, const Pb__Table *before, const Pb__Leaf *gone)
{
    if (!table_can_delete_leaf(before, gone)) {
        return false;
    }
    MESSAGE_APPEND(table->change, removed_bounds, g_strdup(gone->bounds));
    return true;
}

Pb__LoadReason ddl_diff_follow_leaves(Pb__Table *table, const Pb__Table *before, DdlEvent *description)
{
    /* Both are in the order of their OIDs. */
    for (size_t had = 0, has = 0; had < before->on_source->n_leaves || has < table->on_source->n_leaves;) {
        const Pb__Leaf *earlier = had < before->on_source->n_leaves ? before->on_source->leaves[had] : NULL;
        const Pb__Leaf *leaf = has < table->on_source->n_leaves ? table->on_source->leaves[has] : NULL;

        if (earlier != NULL && (leaf == NULL || earlier->oid < leaf->oid)) {
            if (!vacate(table, before, before->on_source->leaves[had++])) {
                return PB__LOAD_REASON__LEAF_REMOVED;
            }
        } else if (earlier == NULL || leaf->oid < earlier->oid) {
            if (!ddl_event_lists(description, "fresh", table->on_source->leaves[has++]->oid)) {
                return PB__LOAD_REASON__LEAF_ADDED;
            }
        } else if (earlier->file != leaf->file && table->on_source->attributes != before->on_source->attributes) {
            /* A rewrite has an event of its own, which the trigger may have missed. */
            return PB__LOAD_REASON__REWRITTEN;
        } else if (earlier->history != leaf->history) {
            return PB__LOAD_REASON__LEAF_REPUBLISHED;
        } else {
            had++;
            has++;
        }
    }
    return PB__LOAD_REASON__NO_LOAD;
}

bool ddl_diff_doubts_leaves(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before)
{
    return table->change->needs_load && table->on_source->n_leaves > before->on_source->n_leaves &&
           filter_guard_guard_columns(plan->spec);
}

static uint32_t family_of(const Pb__Column *column)
{
    return column->base_type_oid == OID_VARCHAR ? OID_TEXT : column->base_type_oid;
}

static bool is_compared_alike(const Pb__Column *column, const Pb__Column *earlier)
{
    return earlier != NULL && family_of(earlier) == family_of(column) &&
           strcmp(earlier->collation, column->collation) == 0;
}

static bool keeps_routes(const Pb__Table *table, const Pb__Table *before, const CompiledRule *routes)
{
    size_t count = 0;
    const uint32_t *read = rule_columns(routes, &count);

    for (size_t i = 0; i < count; i++) {
        const Pb__Column *column = table->columns[read[i]];
        const Pb__Column *earlier = table_column(before, column->attnum);
        if (!is_compared_alike(column, earlier) || !enum_labels_are_kept_by_column(column, earlier)) {
            return false;
        }
    }
    return true;
}

/* Only a load has the target compare its unit of money with the source's. */
static bool gains_money(const Pb__Table *table, const Pb__Table *before)
{
    bool gains = false;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];

        gains = gains || (type_is_money(column->base_type_oid) && table_column(before, column->attnum) == NULL &&
                          !table_excludes(table, column->name));
    }
    return gains;
}

static bool is_same_enum(const PGresult *enums, int row, int other)
{
    return result_integer(enums, row, ENUM_ATTNUM) == result_integer(enums, other, ENUM_ATTNUM) &&
           result_integer(enums, row, ENUM_OID) == result_integer(enums, other, ENUM_OID);
}

void ddl_diff_need_enum(Pb__TableDefinition *definition, const PGresult *enums, int first)
{
    Pb__Need *need = MESSAGE_NEW(need);

    need->kind = PB__NEED__KIND__ENUM;
    need->schema = result_copy(enums, first, ENUM_SCHEMA);
    need->name = result_copy(enums, first, ENUM_NAME);
    need->label = result_copy(enums, first, ENUM_TYPE);
    if (definition_find_same_name(definition, need) != NULL) {
        message_free(need);
        return;
    }
    for (int row = first; row < PQntuples(enums) && is_same_enum(enums, row, first); row++) {
        MESSAGE_APPEND(need, labels, result_copy(enums, row, ENUM_LABEL));
    }
    MESSAGE_APPEND(definition, needs, need);
}

/* A label can change while a statement on the table is open, which has then described the labels as they were. Returns
 * the column that has the right ones, if so. */
static const Pb__Column *find_later_labels(const Pb__Column *column, const Pb__Table *before, DdlEvent *description)
{
    const Pb__Column *earlier = table_column(before, column->attnum);

    return earlier != NULL && earlier->type_oid == column->type_oid &&
                   !ddl_event_has_seen(description, before->on_source->labels_changed_by_xid)
               ? earlier
               : NULL;
}

static void take_enums(Pb__Table *table, const Pb__Table *before, DdlEvent *description)
{
    const PGresult *enums = ddl_event_rows(description, "enums");

    for (int row = 0; row < PQntuples(enums); row++) {
        Pb__Column *column = row == 0 || !is_same_enum(enums, row, row - 1)
                                 ? table_column(table, result_integer(enums, row, ENUM_ATTNUM))
                                 : NULL;
        const Pb__Column *later = column != NULL ? find_later_labels(column, before, description) : NULL;

        if (later != NULL) {
            enum_labels_copy(column, later);
        } else if (column != NULL && !table_excludes(table, column->name)) {
            ddl_diff_need_enum(table->change->definition, enums, row);
        }
    }
}

static Pb__Table *name_anew(const Pb__Table *before, const DdlEvent *description)
{
    const char *qualifier = ddl_event_text(description, "qualifier");
    const char *quoted_name = ddl_event_text(description, "quoted_name");
    Pb__Table *bare = MESSAGE_NEW(table);

    bare->oid = before->oid;
    plan_history_carry(bare, before);
    bare->schema = g_strdup(before->schema);
    bare->name = g_strdup(ddl_event_text(description, "name"));
    bare->label = g_strconcat(qualifier, ".", quoted_name, NULL);
    bare->encoding = g_strdup(before->encoding);
    bare->is_multibyte = before->is_multibyte;
    bare->on_source->hypertable = before->on_source->hypertable;
    bare->routing->rank = before->routing->rank;
    bare->routing->is_anchor = before->routing->is_anchor;
    for (size_t i = 0; i < before->routing->n_links; i++) {
        MESSAGE_APPEND(bare->routing, links, (Pb__TableLink *)message_copy(before->routing->links[i]));
    }
    for (size_t i = 0; i < before->n_upstreams; i++) {
        MESSAGE_APPEND(bare, upstreams, (Pb__Upstream *)message_copy(before->upstreams[i]));
    }
    bare->routing->target = before->routing->target != NULL ? message_copy(before->routing->target) : NULL;
    /* Under a wildcard, both labels end alike. */
    if (bare->routing->target != NULL && strcmp(bare->name, before->name) != 0) {
        const size_t kept = strlen(before->routing->target->label) - (strlen(before->label) - strlen(qualifier));
        message_take_text(&bare->routing->target->name, g_strdup(bare->name));
        message_take_text(&bare->routing->target->label,
                          g_strdup_printf("%.*s.%s", (int)kept, before->routing->target->label, quoted_name));
    }
    return bare;
}

static bool has_rival(const Pb__Plan *plan, const Pb__Table *table)
{
    for (size_t i = 0; i < plan->n_tables; i++) {
        if (plan->tables[i]->oid != table->oid &&
            strcmp(table_target(plan->tables[i]).label, table_target(table).label) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether the columns by which it is tied to other tables are still there, and compare as they did. */
static bool keeps_ties(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before)
{
    bool keeps = true;

    for (size_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0; k < plan->tables[i]->routing->n_links; k++) {
            const Pb__TableLink *kin = plan->tables[i]->routing->links[k];
            const uint32_t *attnums = kin->anchor == table->oid   ? kin->theirs
                                      : plan->tables[i] == before ? kin->own
                                                                  : NULL;

            for (size_t part = 0; keeps && attnums != NULL && part < kin->n_own; part++) {
                const Pb__Column *column = table_column(table, attnums[part]);

                keeps = column != NULL && is_compared_alike(column, table_column(before, attnums[part]));
            }
        }
    }
    return keeps;
}

/* The row store has withheld columns too. Text that is not in ASCII would have to be converted. */
static void take_fills(Pb__Table *table, const Pb__Table *before, const DefinitionAnswers *answers)
{
    Pb__Table plain = *table;

    Pb__TableRouting routing = *table->routing;
    routing.n_excluded = 0;
    plain.routing = &routing;
    g_autoptr(Pb__TableDefinition) definition = definition_from(&plain, answers);
    for (size_t i = 0; i < definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = definition->columns[i];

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

bool ddl_diff_judge_routes(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before)
{
    g_autoptr(GHashTable) constants = plan_constants(plan);
    g_autoptr(GError) failure = NULL;
    g_autoptr(CompiledRule) routes = table_rule_compile(&(TableRule){plan, constants, table}, &failure);

    if (routes == NULL) {
        return false;
    }
    rule_mark_payload(routes, table);
    table->change->renames_labels = !enum_labels_are_kept(table, before);
    if (!keeps_routes(table, before, routes)) {
        table_request_load(table, PB__LOAD_REASON__RULE_COLUMN_CHANGED, NULL);
    } else if (table->change->renames_labels && table->n_map > 0) {
        table_request_load(table, PB__LOAD_REASON__LABEL_RENAMED, NULL);
    }
    return true;
}

static bool complete(const Pb__Plan *plan, CatalogTable *described, const Pb__Table *before, DdlEvent *description)
{
    Pb__Table *table = described->table;
    g_autoptr(Pb__Table) memory = column_filter_recall(before);
    const char *place = NULL;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *earlier = table_column(before, table->columns[i]->attnum);
        message_take_text(&table->columns[i]->layout, g_strdup(earlier != NULL ? earlier->layout : NULL));
    }
    if (described->key_fault != NULL || has_rival(plan, table) || !keeps_ties(plan, table, before) ||
        !column_filter_decide(table, described->spec, memory, NULL) ||
        !map_columns_check(table, before, &place, NULL) || !plan_builder_seal(described, NULL)) {
        return false;
    }
    const DefinitionAnswers answers = {
        ddl_event_rows(description, "column_definitions"), ddl_event_rows(description, "index_definitions"),
        ddl_event_rows(description, "sequences"), ddl_event_rows(description, "row_security")};
    table->change->definition = definition_from(table, &answers);
    if (table_is_in_row_store(table)) {
        take_fills(table, before, &answers);
    }
    take_enums(table, before, description);
    table->change->needs_load = ddl_diff_follow_leaves(table, before, description);
    if (gains_money(table, before)) {
        table_request_load(table, PB__LOAD_REASON__MONEY_ADDED, NULL);
    }
    return !ddl_diff_doubts_leaves(plan, table, before) && ddl_diff_judge_routes(plan, table, before);
}

Pb__Table *ddl_diff_lose(const Pb__Table *before)
{
    Pb__Table *lost = message_copy(before);

    lost->change->is_lost = true;
    table_forget_change(lost);
    return lost;
}

Pb__Table *ddl_diff_follow(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *description)
{
    const Pb__TableSpec *entry = spec_entry(plan->spec, before->schema, before->name);
    const char *schema = ddl_event_text(description, "schema");

    if (schema != NULL && ddl_event_number(description, "oid") == before->oid &&
        spec_entry(plan->spec, schema, ddl_event_text(description, "name")) == entry) {
        const CatalogAnswers answers = {ddl_event_rows(description, "columns"),
                                        ddl_event_rows(description, "leaves"),
                                        ddl_event_rows(description, "unique_indexes"),
                                        ddl_event_rows(description, "full_obstacles"),
                                        ddl_event_rows(description, "structures"),
                                        ddl_event_rows(description, "enums"),
                                        version_sends_generated(ddl_event_number(description, "version"))};
        g_autoptr(CatalogTable) described = PQntuples(answers.structures) == 1
                                                ? catalog_table_from(name_anew(before, description), entry, &answers)
                                                : NULL;
        if (described != NULL && complete(plan, described, before, description)) {
            return g_steal_pointer(&described->table);
        }
    }
    return ddl_diff_lose(before);
}

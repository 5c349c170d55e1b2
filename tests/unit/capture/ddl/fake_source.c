#include "tests/unit/capture/ddl/fake_source.h"

#include "capture/plan/column_filter.h"
#include "capture/plan/map_columns.h"
#include "capture/plan/table_hashes.h"
#include "plan/partial_cut.h"
#include "postgres/catalog/catalog.h"
#include "routing/compile/plan_rules.h"

FakeSource source;

void add_column(FakeTable *table, const char *name, uint32_t type)
{
    table->columns[table->column_count++] = (FakeColumn){.name = g_intern_string(name), .type = type};
}

void fake_source_set_up(void)
{
    static const char *const names[TABLES] = {"a", "b", "c"};

    source = (FakeSource){.labels = {"red", "green"},
                          MESSAGE_NEW(table_spec),
                          MESSAGE_NEW(spec),
                          .xid = 100,
                          .lsn = 1000,
                          .current = current_plan_new(NULL)};
    source.entry->schema = g_strdup("public");
    source.entry->where = g_strdup("zone IS NOT NULL");
    MESSAGE_APPEND(source.spec, tables, source.entry);
    for (unsigned i = 0; i < TABLES; i++) {
        FakeTable *table = &source.tables[i];

        *table =
            (FakeTable){FIRST_OID + i * 1000, names[i], .leaves = {{FIRST_OID + i * 1000, 1, ""}}, .leaf_count = 1};
        add_column(table, "id", INT);
        add_column(table, "zone", VARCHAR);
        add_column(table, "note", TEXT);
    }
}

void fake_source_tear_down(void)
{
    current_plan_free(source.current);
    message_free(source.in_trail);
    message_free(source.spec);
}

/* The rows are as the queries give them. The lists of them are JSON, without their brackets. */

static GString *next_row(GString *rows)
{
    return rows->len > 0 ? g_string_append_c(rows, ',') : rows;
}

static void add_labels(GString *rows, uint32_t table, unsigned attnum)
{
    for (unsigned i = 0; source.labels[i] != NULL; i++) {
        g_string_append_printf(next_row(rows), "\"(%u,%u,t,%d,public,hue,public.hue,%s,%s,%u,%u)\"", table, attnum, HUE,
                               source.labels[i], source.labels[i], i + 1, g_str_hash(source.labels[i]));
    }
}

static const char *leaf_rows(const FakeTable *table, unsigned first)
{
    GString *rows = g_string_new(NULL);

    for (const FakeLeaf *leaf = &table->leaves[first]; leaf < &table->leaves[table->leaf_count]; leaf++) {
        const char *name = leaf->oid == table->oid ? table->name : "part";

        g_string_append_printf(next_row(rows), "\"(%u,%u,public,%s,public.%s,t,%u,f,1,1,%s,)\"", table->oid, leaf->oid,
                               name, name, leaf->file, leaf->bounds);
    }
    return lasting(rows);
}

static char *description_of(const FakeTable *table, uint32_t fresh)
{
    GString *columns = g_string_new(NULL);
    GString *definitions = g_string_new(NULL);
    GString *labels = g_string_new(NULL);

    for (unsigned attnum = 1; attnum <= table->column_count; attnum++) {
        const FakeColumn *column = &table->columns[attnum - 1];

        if (column->is_dropped) {
            continue;
        }
        g_string_append_printf(next_row(columns), "\"(%u,%s,%u,%u,-1,type,%u,,t,t,,%s,%c,%u,type,-1,f)\"", table->oid,
                               column->name, attnum, column->type, column->type, column->name,
                               column->type == HUE ? 't' : 'f', column->version);
        g_string_append_printf(next_row(definitions), "\"(%s,type,,f,,f,,f,f,%u)\"", column->name, attnum);
        if (column->type == HUE) {
            add_labels(labels, table->oid, attnum);
        }
    }
    return g_strdup_printf(
        "\"oid\": %u, \"schema\": \"public\", \"qualifier\": \"public\", \"name\": \"%s\", \"quoted_name\": \"%s\", "
        "\"horizon\": %" PRIu64 ", \"open\": [%" PRIu64
        "], \"fresh\": [%u], \"columns\": [%s], \"column_definitions\": [%s], "
        "\"enums\": [%s], \"leaves\": [%s], \"structures\": [\"(%u,%u,1,1,)\"], \"unique_indexes\": "
        "[\"(%u,t,key,t,f,id,t)\"]",
        table->oid, table->name, table->name, source.xid + 1, source.open_xid != 0 ? source.open_xid : source.xid,
        fresh, lasting(columns), lasting(definitions), lasting(labels), leaf_rows(table, 0), table->oid, table->oid + 1,
        table->oid);
}

static DdlEvent *event_of(const char *members)
{
    g_autofree char *json = g_strdup_printf("{\"author\": %" PRIu64 ", %s}", source.xid, members);
    g_autofree char *text = g_base64_encode((const guchar *)json, strlen(json));
    DdlEvent *event = ddl_event_from_row(&(Value){text, (uint32_t)strlen(text), VALUE_TEXT});

    cr_assert_not_null(event, "%s", json);
    return event;
}

static Pb__Table *read_table(const Pb__Plan *plan, const FakeTable *fake)
{
    g_autofree char *members = description_of(fake, 0);
    g_autoptr(DdlEvent) event = event_of(members);
    g_autoptr(Pb__FilterGuard) known = MESSAGE_NEW(filter_guard);
    g_autoptr(GHashTable) constants = plan_constants(plan);
    Pb__Table *table = MESSAGE_NEW(table);
    const char *place = NULL;

    table->oid = fake->oid;
    table->schema = g_strdup("public");
    table->name = g_strdup(fake->name);
    table->label = g_strconcat("public.", fake->name, NULL);
    g_autoptr(CatalogTable) described = catalog_table_from(table, source.entry, &event->description);
    cr_assert(column_filter_decide(table, source.entry, known, NULL) && map_columns_check(table, NULL, &place, NULL));
    g_autoptr(CompiledRule) rule = table_rule_compile(&(TableRule){plan, constants, table}, NULL);
    rule_mark_payload(rule, table);
    table_set_hashes(table);
    return g_steal_pointer(&described->table);
}

Pb__Cut *read_catalog(void)
{
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->plan = MESSAGE_NEW(plan);
    cut->plan->spec = message_copy(source.spec);
    add_spoke(cut, "north", "n");
    for (unsigned i = 0; i < TABLES; i++) {
        Pb__Table *table = read_table(cut->plan, &source.tables[i]);
        MESSAGE_APPEND(cut->plan, tables, table);
    }
    return cut;
}

static void write_cut(void)
{
    const Pb__Cut *cut = current_plan_cut(source.current);

    cr_assert(cut_advance(&source.in_trail, cut_copy_changes(cut), NULL));
    cr_assert(message_equal(source.in_trail->plan, cut->plan), "the trail's plan differs from capture's");
}

void take_cut(Pb__Cut *cut, uint64_t read_lsn)
{
    current_plan_take_cut(source.current, cut, read_lsn);
    write_cut();
}

void poll_catalog(void)
{
    take_cut(read_catalog(), source.lsn);
}

unsigned send_event(const char *members, ...)
{
    va_list arguments;
    unsigned count = 0;

    va_start(arguments, members);
    g_autofree char *text = g_strdup_vprintf(members, arguments);
    va_end(arguments);
    g_autoptr(DdlEvent) event = event_of(text);
    for (uint32_t i = 0; i < TABLES; i++) {
        count += current_plan_apply_event(source.current, i, event, source.lsn);
    }
    return count;
}

unsigned describe(const FakeTable *table, uint32_t fresh)
{
    g_autofree char *members = description_of(table, fresh);

    return send_event("%s", members);
}

unsigned describe_last_leaf(const FakeTable *table, uint32_t fresh)
{
    return send_event("\"event\": \"leaves\", \"oid\": %u, \"fresh\": [%u], \"leaves\": [%s]", table->oid, fresh,
                      leaf_rows(table, table->leaf_count - 1));
}

unsigned set_label(unsigned index, const char *label)
{
    g_autoptr(GString) former = g_string_new(NULL);
    g_autoptr(GString) present = g_string_new(NULL);

    add_labels(former, 0, 0);
    source.labels[index] = g_intern_string(label);
    add_labels(present, 0, 0);
    return send_event("\"event\": \"labels\", \"type\": %d, \"enums\": [%s], \"former_enums\": [%s]", HUE, present->str,
                      former->str);
}

bool commit(void)
{
    const bool has_cut = current_plan_commit(source.current, source.lsn + 1);

    if (has_cut) {
        write_cut();
    }
    source.xid++;
    source.lsn += 10;
    return has_cut;
}

#include "plan/spoke_view.h"

#include "plan/table_links.h"
#include "proto/message.h"

struct Projection {
    const Pb__Plan *plan;
    GArray **sent; /* for each table, the indexes of the columns that are sent; NULL if all are */
    GString *bytes;
    Record record;
    Change change;
};

static GArray *list_sent(const Pb__Table *table)
{
    GArray *sent = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (!table_excludes(table, table->columns[i]->name)) {
            g_array_append_val(sent, i);
        }
    }
    return sent;
}

static Pb__Column *view_of_column(const Pb__Column *column)
{
    Pb__Column view = PB__COLUMN__INIT;

    view.name = column->name;
    view.logged_name = column->logged_name;
    view.attnum = column->attnum;
    view.type = column->type;
    view.type_oid = column->type_oid;
    view.typmod = column->typmod;
    view.base_type = column->base_type;
    view.base_type_oid = column->base_type_oid;
    view.base_typmod = column->base_typmod;
    view.layout = column->layout;
    view.collation = column->collation;
    view.equal_by_bytes = column->equal_by_bytes;
    view.ordered_by_bytes = column->ordered_by_bytes;
    view.is_enum = column->is_enum;
    view.is_generated = column->is_generated;
    view.not_null = column->not_null;
    return message_copy(&view);
}

static void add_columns(const Pb__Table *table, Pb__Table *view)
{
    g_autoptr(GArray) sent = list_sent(table);

    for (uint32_t i = 0; i < sent->len; i++) {
        const uint32_t index = g_array_index(sent, uint32_t, i);

        MESSAGE_APPEND(view, columns, view_of_column(table->columns[index]));
        if (table_has_in_key(table, index)) {
            MESSAGE_APPEND(view, key, i);
        }
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        if (!table_excludes(table, table->unsent[i]) && table_mapped_column(table, table->unsent[i]) == NULL) {
            MESSAGE_APPEND(view, unsent, g_strdup(table->unsent[i]));
        }
    }
    for (size_t i = 0; i < table->n_appended; i++) {
        MESSAGE_APPEND(view, appended, g_strdup(table->appended[i]));
    }
}

static void add_change(const Pb__TableChange *change, Pb__TableChange *view)
{
    view->definition = change->definition != NULL ? message_copy(change->definition) : NULL;
    view->needs_load = change->needs_load;
    view->load_anchor = g_strdup(change->load_anchor);
    view->renames_labels = change->renames_labels;
    view->is_lost = change->is_lost;
}

Pb__Table *spoke_view_of_table(const Pb__Table *table)
{
    const Pb__Alias target = table_target(table);
    const Pb__Alias source = table_source(table);
    Pb__Table *view = MESSAGE_NEW(table);

    view->schema = g_strdup(target.schema);
    view->name = g_strdup(target.name);
    view->label = g_strdup(target.label);
    view->source = table->routing->target != NULL ? message_copy(&source) : NULL;
    view->oid = table->oid;
    view->key_is_loose = table->key_is_loose;
    view->whole_old_rows = table->whole_old_rows || table_is_routed_at_commit(table);
    view->encoding = g_strdup(table->encoding);
    view->is_multibyte = table->is_multibyte;
    view->column_hash = table->column_hash;
    view->structure = table->structure;
    view->load_hash = table->load_hash;
    /* The real problem may quote another spoke's var. */
    view->problem = g_strdup(table->problem[0] != '\0' ? "cannot be replicated as it is now" : "");
    add_columns(table, view);
    add_change(table->change, view->change);
    for (size_t i = 0; i < table->n_map; i++) {
        MESSAGE_APPEND(view, map, (Pb__MappedColumn *)message_copy(table->map[i]));
    }
    for (size_t i = 0; i < table->n_upstreams; i++) {
        MESSAGE_APPEND(view, upstreams, (Pb__Upstream *)message_copy(table->upstreams[i]));
    }
    for (size_t i = 0; i < table->n_indexes; i++) {
        MESSAGE_APPEND(view, indexes, table->indexes[i]);
    }
    return view;
}

Pb__Cut *spoke_view_of_cut(const Pb__Cut *cut, const GArray *indexes)
{
    Pb__Cut view = PB__CUT__INIT;
    Pb__Plan plan = PB__PLAN__INIT;
    Pb__PlanEdit edit;

    view.plan = &plan;
    view.follows_prepare = cut->follows_prepare;
    view.database = cut->database;
    view.dropped = cut->dropped;
    view.n_dropped = cut->n_dropped;
    if (cut->edit == NULL) {
        plan.dependencies = cut->plan->dependencies;
        plan.n_dependencies = cut->plan->n_dependencies;
    } else {
        edit = *cut->edit;
        edit.changed = (uint32_t *)(void *)indexes->data;
        edit.n_changed = indexes->len;
        view.edit = &edit;
    }
    Pb__Cut *copy = message_copy(&view);
    for (size_t i = 0; i < copy->plan->n_dependencies; i++) {
        copy->plan->dependencies[i]->content = copy->plan->dependencies[i]->hash_offset = 0;
    }
    for (guint i = 0; i < indexes->len; i++) {
        MESSAGE_APPEND(copy->plan, tables, spoke_view_of_table(cut->plan->tables[g_array_index(indexes, uint32_t, i)]));
    }
    return copy;
}

Projection *projection_new(const Pb__Plan *plan)
{
    Projection *projection = g_new0(Projection, 1);

    projection->plan = plan;
    projection->sent = g_new0(GArray *, plan->n_tables + 1);
    projection->bytes = g_string_new(NULL);
    for (size_t i = 0; i < plan->n_tables; i++) {
        projection->sent[i] = plan->tables[i]->routing->n_excluded > 0 ? list_sent(plan->tables[i]) : NULL;
    }
    return projection;
}

void projection_free(Projection *projection)
{
    for (size_t i = 0; i < projection->plan->n_tables; i++) {
        g_clear_pointer(&projection->sent[i], g_array_unref);
    }
    g_free(projection->sent);
    g_string_free(projection->bytes, TRUE);
    g_free(projection);
}

size_t projection_row(const Projection *projection, uint32_t index, Value *row)
{
    const GArray *sent = projection->sent[index];

    for (guint i = 0; sent != NULL && i < sent->len; i++) {
        row[i] = row[g_array_index(sent, uint32_t, i)];
    }
    return sent != NULL ? sent->len : projection->plan->tables[index]->n_columns;
}

const Record *projection_record(Projection *projection, const Record *record, GError **error)
{
    Change *change = &projection->change;
    Value *row = record->kind == RECORD_DELETE ? change->old_row : change->new_row;

    if (projection->sent[record->table] == NULL) {
        return record;
    }
    if (!record_read_change(record, projection->plan->tables[record->table], change, error)) {
        return NULL;
    }
    const size_t count = projection_row(projection, record->table, row);
    bytes_reset(&projection->bytes);
    if (record->kind == RECORD_UPDATE) {
        record_write_update(projection->bytes, record->table, change,
                            projection_row(projection, record->table, change->old_row));
    } else {
        record_write_row(projection->bytes, record->kind, record->table, row, count);
    }
    Cursor cursor = cursor_over(projection->bytes->str, projection->bytes->len);
    return record_read(&cursor, &projection->record, error) ? &projection->record : NULL;
}

#include "capture/stream/relations.h"

#include "plan/table.h"
#include "postgres/catalog/column_names.h"

typedef struct {
    GBytes *description;
    GArray *columns;      /* borrows from it */
    unsigned plan_number; /* of the plan that `relation` was matched with; 0 for none */
    Relation relation;
} KnownRelation;

struct Relations {
    const Pb__Plan *plan;
    unsigned plan_number;
    GHashTable *tables; /* from a leaf's OID to a GSList of its tables' places in the plan's array */
    GHashTable *known;  /* from an OID to a KnownRelation */
};

static void relation_clear(Relation *relation)
{
    for (Relation *next = relation->next; next != NULL;) {
        g_autofree Relation *other = next;

        next = other->next;
        g_free(other->order);
        g_array_unref(other->columns);
        g_clear_pointer(&other->layout, leaf_layout_free);
    }
    g_free(relation->order);
    g_clear_pointer(&relation->columns, g_array_unref);
    g_clear_pointer(&relation->layout, leaf_layout_free);
    *relation = (Relation){0};
}

static void known_free(void *data)
{
    KnownRelation *known = data;

    g_bytes_unref(known->description);
    g_array_unref(known->columns);
    relation_clear(&known->relation);
    g_free(known);
}

Relations *relations_new(void)
{
    Relations *relations = g_new0(Relations, 1);

    relations->tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    relations->known = g_hash_table_new_full(NULL, NULL, NULL, known_free);
    return relations;
}

void relations_free(Relations *relations)
{
    g_hash_table_unref(relations->tables);
    g_hash_table_unref(relations->known);
    g_free(relations);
}

void relations_set_plan(Relations *relations, const Pb__Plan *plan)
{
    relations->plan = plan;
    relations->plan_number++;
    g_hash_table_remove_all(relations->tables);
    for (size_t i = 0; i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        for (size_t k = 0; table->problem[0] == '\0' && !table->change->is_lost && k < table->on_source->n_leaves;
             k++) {
            void *oid = GUINT_TO_POINTER(table->on_source->leaves[k]->oid);
            void *places = NULL;

            g_hash_table_steal_extended(relations->tables, oid, NULL, &places);
            g_hash_table_insert(relations->tables, oid, g_slist_prepend(places, &plan->tables[i]));
        }
    }
}

void relations_describe(Relations *relations, uint32_t oid, Cursor description)
{
    KnownRelation *known = g_new0(KnownRelation, 1);

    known->description = g_bytes_new(description.at, cursor_left(&description));
    known->columns = g_array_new(FALSE, FALSE, sizeof(LoggedColumn));
    g_hash_table_insert(relations->known, GUINT_TO_POINTER(oid), known);
}

/* The table's column of that name, or else `n_columns`. It is most often at `guess`. */
static uint32_t find_column(const Pb__Table *table, const char *name, guint guess)
{
    for (size_t tried = 0; tried < table->n_columns; tried++) {
        const uint32_t index = (uint32_t)((guess + tried) % table->n_columns);
        if (strcmp(table->columns[index]->logged_name, name) == 0) {
            return index;
        }
    }
    return (uint32_t)table->n_columns;
}

/* Fills in the relation's `order`, and returns how it differs from its table. */
static Pb__LoadReason match_columns(Relation *relation, uint32_t oid)
{
    const GArray *columns = relation->columns;
    const Pb__Table *table = relation->table;
    const bool is_child = oid != table->oid && table_is_own_leaf(table);
    uint32_t *order = relation->order;
    uint32_t unused = (uint32_t)table->n_columns;
    g_autofree bool *is_matched = g_new0(bool, columns->len + 1);

    if (columns->len < table->n_columns) {
        return PB__LOAD_REASON__COLUMN_DROPPED;
    }
    if (columns->len > (is_child ? MAX_COLUMNS : table->n_columns)) {
        return PB__LOAD_REASON__COLUMN_ADDED;
    }
    for (guint i = 0; i < columns->len; i++) {
        const LoggedColumn *column = &g_array_index(columns, LoggedColumn, i);

        order[i] = find_column(table, column->name, i);
        if (order[i] == table->n_columns && unused < columns->len) {
            order[i] = unused++;
            continue;
        }
        /* Only a partition or a child may have another order. In the table itself, it means that two columns swapped
         * names. */
        if (order[i] == table->n_columns || is_matched[order[i]] || (order[i] != i && oid == table->oid)) {
            return PB__LOAD_REASON__COLUMN_RENAMED;
        }
        is_matched[order[i]] = true;
        if (table->columns[order[i]]->type_oid != column->type_oid ||
            table->columns[order[i]]->typmod != column->typmod) {
            return PB__LOAD_REASON__COLUMN_RETYPED;
        }
    }
    return PB__LOAD_REASON__NO_LOAD;
}

static bool logs_too_little(const Relation *relation)
{
    const Pb__Table *table = relation->table;
    bool lacks_key = false;

    for (guint i = 0; i < relation->columns->len; i++) {
        lacks_key = lacks_key || (!g_array_index(relation->columns, LoggedColumn, i).is_identity &&
                                  table_has_in_key(table, relation->order[i]));
    }
    return table->whole_old_rows ? table->n_columns > 0 && relation->identity != 'f' : lacks_key;
}

/* After an upgrade to PostgreSQL 18, the stream has generated columns that the targets go on computing. */
static bool is_ignored(const Pb__Table *table, const LoggedColumn *column)
{
    return column_names_contain(table->on_source->unsent_logged_names, table->on_source->n_unsent_logged_names,
                                column->name);
}

static GArray *without_ignored(const Pb__Table *table, const GArray *logged)
{
    GArray *columns = g_array_sized_new(FALSE, FALSE, sizeof(LoggedColumn), logged->len);

    for (guint i = 0; i < logged->len; i++) {
        if (!is_ignored(table, &g_array_index(logged, LoggedColumn, i))) {
            g_array_append_val(columns, g_array_index(logged, LoggedColumn, i));
        }
    }
    return columns;
}

/* Extends an `order` of the relation's `columns` to all that are logged. */
static void order_ignored(Relation *relation)
{
    g_autofree uint32_t *matched = relation->order;

    relation->order = g_new(uint32_t, relation->logged->len);
    for (guint i = 0, k = 0; i < relation->logged->len; i++) {
        relation->order[i] = is_ignored(relation->table, &g_array_index(relation->logged, LoggedColumn, i))
                                 ? (uint32_t)relation->table->n_columns
                                 : matched[k++];
    }
}

void relation_set_layout(Relation *relation, LeafLayout *layout)
{
    g_free(relation->order);
    relation->order = g_steal_pointer(&layout->order);
    relation->layout = layout;
    relation->logs_too_little = logs_too_little(relation);
    order_ignored(relation);
}

static bool match_tables(const Relations *relations, uint32_t oid, KnownRelation *known, GError **error)
{
    GArray *columns = g_array_set_size(known->columns, 0);
    Relation *relation = &known->relation;
    char identity = 0;

    relation_clear(relation);
    if (!pgoutput_read_relation(cursor_over_bytes(known->description), columns, &identity, error)) {
        return false;
    }
    for (GSList *item = g_hash_table_lookup(relations->tables, GUINT_TO_POINTER(oid)); item != NULL;
         item = item->next) {
        Pb__Table **place = item->data;

        *relation = (Relation){.table = *place,
                               .index = (uint32_t)(place - relations->plan->tables),
                               .order = g_new0(uint32_t, columns->len),
                               .logged = columns,
                               .columns = without_ignored(*place, columns),
                               .identity = identity,
                               .next = relation->table != NULL ? g_memdup2(relation, sizeof *relation) : NULL};
        relation->mismatch = match_columns(relation, oid);
        relation->logs_too_little = relation->mismatch == PB__LOAD_REASON__NO_LOAD && logs_too_little(relation);
        order_ignored(relation);
    }
    known->plan_number = relations->plan_number;
    return true;
}

Relation *relations_find(Relations *relations, uint32_t oid, GError **error)
{
    KnownRelation *known = g_hash_table_lookup(relations->known, GUINT_TO_POINTER(oid));

    if (known == NULL) {
        error_set(error, ERROR_CORRUPT, "the source sent a change to relation %u without describing it", oid);
        return NULL;
    }
    return known->plan_number == relations->plan_number || match_tables(relations, oid, known, error) ? &known->relation
                                                                                                      : NULL;
}

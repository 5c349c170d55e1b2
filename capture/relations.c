#include "capture/relations.h"

typedef struct {
    GBytes *description;
    unsigned plan_number; /* of the plan that `relation` was worked out for; 0 for none */
    Relation relation;
} Known;

struct Relations {
    const Pb__Plan *plan;
    unsigned plan_number;
    GHashTable *tables; /* from a leaf's OID to its table's place in the plan's array */
    GHashTable *known;  /* from an OID to Known */
};

static void known_free(void *data)
{
    Known *known = data;

    g_bytes_unref(known->description);
    g_free(known->relation.order);
    g_free(known);
}

Relations *relations_new(void)
{
    Relations *relations = g_new0(Relations, 1);

    relations->tables = g_hash_table_new(NULL, NULL);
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
        for (size_t k = 0; table->problem[0] == '\0' && !table->is_lost && k < table->n_leaves; k++) {
            g_hash_table_insert(relations->tables, GUINT_TO_POINTER(table->leaves[k]->oid), &plan->tables[i]);
        }
    }
}

void relations_describe(Relations *relations, uint32_t oid, Cursor description)
{
    Known *known = g_new0(Known, 1);

    known->description = g_bytes_new(description.at, cursor_left(&description));
    g_hash_table_insert(relations->known, GUINT_TO_POINTER(oid), known);
}

/* Returns the misfit, if there is one. */
static const char *match_columns(Relation *relation, const GArray *columns, char identity)
{
    const Pb__Table *table = relation->table;
    uint32_t *order = relation->order;
    g_autofree bool *is_matched = g_new0(bool, columns->len + 1);

    if (columns->len != table->n_columns) {
        return columns->len > table->n_columns ? "a column was added" : "a column was dropped";
    }
    for (guint i = 0; i < columns->len; i++) {
        const PgoutputColumn *column = &g_array_index(columns, PgoutputColumn, i);
        guint tried = 0;
        while (tried < columns->len &&
               strcmp(table->columns[(i + tried) % columns->len]->logged_name, column->name) != 0) {
            tried++;
        }
        order[i] = (i + tried) % columns->len;
        /* Only a partition may have another order. In the table itself, two columns have swapped names. */
        if (tried == columns->len || is_matched[order[i]] ||
            (tried > 0 && table->n_leaves == 1 && table->leaves[0]->oid == table->oid)) {
            return "a column was renamed or replaced";
        }
        is_matched[order[i]] = true;
        if (table->columns[order[i]]->type_oid != column->type_oid ||
            table->columns[order[i]]->typmod != column->typmod) {
            return "a column has another type";
        }
        relation->logs_too_little =
            relation->logs_too_little ||
            (table->whole_old_rows ? identity != 'f' : !column->is_identity && table_has_in_key(table, order[i]));
    }
    return NULL;
}

static bool work_out(const Relations *relations, uint32_t oid, Known *known, GError **error)
{
    Pb__Table **place = g_hash_table_lookup(relations->tables, GUINT_TO_POINTER(oid));
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(PgoutputColumn));
    Relation *relation = &known->relation;
    char identity = 0;

    g_free(relation->order);
    *relation = (Relation){0};
    if (!pgoutput_read_relation(cursor_over_bytes(known->description), columns, &identity, error)) {
        return false;
    }
    if (place != NULL) {
        relation->table = *place;
        relation->index = (uint32_t)(place - relations->plan->tables);
        relation->order = g_new(uint32_t, columns->len);
        relation->misfit = match_columns(relation, columns, identity);
    }
    known->plan_number = relations->plan_number;
    return true;
}

const Relation *relations_find(Relations *relations, uint32_t oid, GError **error)
{
    Known *known = g_hash_table_lookup(relations->known, GUINT_TO_POINTER(oid));

    if (known == NULL) {
        error_set(error, ERROR_CORRUPT, "the source sent a change to relation %u without describing it", oid);
        return NULL;
    }
    return known->plan_number == relations->plan_number || work_out(relations, oid, known, error) ? &known->relation
                                                                                                  : NULL;
}

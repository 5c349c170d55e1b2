#include "capture/planner.h"

#include "proto/message.h"
#include "proto/projection.h"

#include <xxhash.h>

static bool check_prepared(const CatalogTable *table, GError **error)
{
    for (guint i = 0; i < table->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);
        if (!leaf_is_prepared(leaf)) {
            error_set(error, ERROR_PROBLEM, "%s: %s is not prepared: %s", table->spec->place, leaf->label,
                      leaf->publication_entry == 0 ? "its changes are not published"
                                                   : "its replica identity logs too little");
            return error_hint(error, "trailhub prepare");
        }
    }
    return true;
}

/* Targets store this hash and the next: what goes into them must not change between releases. */
static uint64_t hash_shape(const Pb__Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        g_string_append_printf(text, " column %u %u %d %s", column->attnum, column->type_oid, column->typmod,
                               column->name);
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        g_string_append_printf(text, " unsent %s", table->unsent[i]);
    }
    return XXH3_64bits(text->str, text->len);
}

static uint64_t hash_lineage(const CatalogTable *described)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_append_printf(text, "table %u %u", described->oid, described->table->rewrites);
    for (size_t i = 0; i < described->table->n_columns; i++) {
        g_string_append(text, described->table->columns[i]->layout);
    }
    /* Until the catalog was read, changes were collapsed by a key that may no longer have been one. */
    for (size_t i = 0; i < described->table->n_key; i++) {
        g_string_append_printf(text, " key %u %d", described->table->key[i], described->table->key_is_loose);
    }
    for (guint i = 0; i < described->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(described->leaves, CatalogLeaf, i);
        g_string_append_printf(text, " leaf %u %u %" G_GUINT64_FORMAT, leaf->leaf->oid, leaf->publication_entry,
                               leaf->versions);
    }
    g_autofree char *mapping = table_mapping_words(described->table);
    g_string_append(text, mapping);
    return XXH3_64bits(text->str, text->len);
}

static bool keeps_labels(const Pb__Table *table, const Pb__Table *before)
{
    /* Each column's are in the order of their OIDs, so the old ones come in their old order. */
    size_t kept = 0;

    for (size_t i = 0; i < table->n_labels && kept < before->n_labels; i++) {
        kept += table->labels[i] == before->labels[kept];
    }
    return kept == before->n_labels;
}

/* ALTER TYPE ... USING can change every value and leave the columns as they were. It shows as new files together with
 * new catalog rows. TRUNCATE and VACUUM FULL seldom make the latter, and then cost a load that was not needed. */
static void count_rewrites(Pb__Table *table, const Pb__Table *before)
{
    if (before != NULL) {
        table->rewrites =
            before->rewrites + ((table->files != before->files && table->attributes != before->attributes) ||
                                !keeps_labels(table, before));
    }
}

Pb__Plan *planner_make(const SurveyInput *input, GError **error)
{
    g_autoptr(Survey) survey = survey_take(input, error);
    g_autoptr(GHashTable) before = g_hash_table_new(g_str_hash, g_str_equal);

    if (survey == NULL) {
        return NULL;
    }
    for (size_t i = 0; input->previous != NULL && i < input->previous->n_tables; i++) {
        g_hash_table_insert(before, input->previous->tables[i]->label, input->previous->tables[i]);
    }
    for (guint i = 0; i < survey->tables->len; i++) {
        CatalogTable *described = survey->tables->pdata[i];
        Pb__Table *table = described->table;
        const GPtrArray *faults = survey->faults->pdata[i];
        g_autoptr(GError) problem = NULL;
        if (!(faults->len > 0 ? finding_to_error(faults->pdata[0], &problem) : check_prepared(described, &problem))) {
            table->problem = g_strdup(problem->message);
        }
        count_rewrites(table, g_hash_table_lookup(before, table->label));
        table->shape = hash_shape(table);
        table->lineage = hash_lineage(described);
        MESSAGE_APPEND(survey->plan, tables, (Pb__Table *)g_steal_pointer(&described->table));
    }
    survey->plan->spec = message_copy(input->spec);
    return g_steal_pointer(&survey->plan);
}

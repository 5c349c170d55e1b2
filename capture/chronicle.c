#include "capture/chronicle.h"

#include "capture/amender.h"
#include "proto/kin.h"
#include "proto/message.h"
#include "proto/spec.h"

struct Chronicle {
    Pb__Cut *cut;
    GHashTable *amended; /* from a table's OID to the LSN of its last amendment */
    bool is_open;
};

Chronicle *chronicle_new(Pb__Cut *cut)
{
    return g_memdup2(&(Chronicle){cut, g_hash_table_new_full(NULL, NULL, NULL, g_free), false}, sizeof(Chronicle));
}

void chronicle_free(Chronicle *chronicle)
{
    message_free(chronicle->cut);
    g_hash_table_unref(chronicle->amended);
    g_free(chronicle);
}

const Pb__Cut *chronicle_cut(const Chronicle *chronicle)
{
    return chronicle->cut;
}

/* Of the table that is that relation, or else has it as a leaf. */
static int64_t find_table(const Pb__Plan *plan, int64_t oid)
{
    int64_t found = -1;

    for (size_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0; k < plan->tables[i]->n_leaves; k++) {
            found = plan->tables[i]->leaves[k]->oid == oid ? (int64_t)i : found;
        }
        if (plan->tables[i]->oid == oid) {
            return (int64_t)i;
        }
    }
    return found;
}

void chronicle_forget_news(Pb__Table *table)
{
    g_clear_pointer(&table->definition, message_free);
    message_clear_texts(&table->vacated, &table->n_vacated);
    while (table->n_fills > 0) {
        message_free(table->fills[--table->n_fills]);
    }
    g_clear_pointer(&table->fills, g_free);
    table->renames_labels = false;
    table->needs_load = table->is_lost;
}

bool chronicle_lacks_structure(const Pb__Table *table, const Pb__Table *before)
{
    return table->structure != before->structure && table->shape == before->shape &&
           table->lineage == before->lineage && table->problem[0] == '\0' && !before->is_lost;
}

int64_t chronicle_amend(Chronicle *chronicle, Description *description, uint64_t lsn)
{
    Pb__Plan *plan = chronicle->cut->plan;
    const int64_t index = find_table(plan, description_number(description, "oid"));
    Pb__Table *before = index >= 0 ? plan->tables[index] : NULL;

    if (before == NULL) {
        return -1;
    }
    /* A statement describes its table at once, and its locks may let another change commit first. The poll sees to
     * both. */
    const bool is_stale = !description_has_seen(description, before->author);
    const uint64_t author = (uint64_t)description_number(description, "author");
    if (is_stale || before->problem[0] != '\0' || before->is_lost) {
        before->author = author;
        return -1;
    }
    chronicle_forget_news(before);
    g_autoptr(Pb__Table) table = amender_follow(plan, before, description);
    Pb__Table bare = *table;
    bare.definition = NULL;
    bare.author = before->author;
    table->author = author;
    if (message_equal(&bare, before)) {
        return -1;
    }
    g_hash_table_insert(chronicle->amended, GUINT_TO_POINTER(table->oid), g_memdup2(&lsn, sizeof lsn));
    chronicle->is_open = true;
    message_free(before);
    plan->tables[index] = g_steal_pointer(&table);
    return index;
}

bool chronicle_close(Chronicle *chronicle)
{
    Pb__Cut *last = chronicle->cut;

    if (!chronicle->is_open) {
        return false;
    }
    chronicle->is_open = false;
    chronicle->cut = MESSAGE_NEW(cut);
    chronicle->cut->plan = g_steal_pointer(&last->plan);
    chronicle->cut->origin = g_steal_pointer(&last->origin);
    chronicle->cut->database = last->database;
    message_free(last);
    for (size_t i = 0; i < chronicle->cut->plan->n_tables; i++) {
        chronicle_forget_news(chronicle->cut->plan->tables[i]);
    }
    return true;
}

static bool has_same_rules(const Pb__Plan *one, const Pb__Plan *other)
{
    Pb__Plan left = *one;
    Pb__Plan right = *other;

    left.n_tables = right.n_tables = left.n_strays = right.n_strays = left.n_claims = right.n_claims = 0;
    return message_equal(&left, &right);
}

void chronicle_take(Chronicle *chronicle, Pb__Cut *cut, uint64_t read_lsn)
{
    const Pb__Plan *last = chronicle->cut != NULL ? chronicle->cut->plan : NULL;
    g_autoptr(GHashTable) earlier = tables_by_oid(last);

    /* Under another spec, or other constants, an amended table might not even compile. */
    const bool is_alike = last != NULL && has_same_rules(last, cut->plan);

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        Pb__Table **table = &cut->plan->tables[i];
        const Pb__Table *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER((*table)->oid));
        const uint64_t *amended_lsn = g_hash_table_lookup(chronicle->amended, GUINT_TO_POINTER((*table)->oid));
        const bool is_stale = before != NULL && amended_lsn != NULL && *amended_lsn >= read_lsn;

        if (is_stale && is_alike && (*table)->problem[0] == '\0' && strcmp(before->label, (*table)->label) == 0 &&
            tables_have_same_kin(before, *table)) {
            message_free(*table);
            *table = message_copy(before);
            chronicle_forget_news(*table);
        } else if (before != NULL) {
            (*table)->needs_load = is_stale || before->is_lost || amender_suspects_rewrite(*table, before);
            (*table)->author = before->author;
            /* So that the next poll brings the definition. */
            if ((*table)->definition == NULL && !(*table)->needs_load && chronicle_lacks_structure(*table, before)) {
                (*table)->structure = before->structure;
            }
        }
    }
    message_free(chronicle->cut);
    chronicle->cut = cut;
}

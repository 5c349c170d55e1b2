#include "capture/check/checks.h"

#include "plan/table_links.h"

static bool is_linked_by(const Pb__Table *table, const Pb__Table *anchor, const GArray *own, bool is_parent)
{
    for (size_t i = 0; i < table->routing->n_links; i++) {
        const Pb__TableLink *link = table->routing->links[i];

        if (link->anchor == anchor->oid && link->is_parent == is_parent && link->n_own == own->len &&
            memcmp(link->own, own->data, own->len * sizeof *link->own) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_its_parents(const ForeignKey *key)
{
    const Pb__Table *child = key->child->table;
    const Pb__Table *parent = key->parent->table;
    const bool has_only_referenced_by = parent->routing->where[0] == '\0' && key->parent->spec->follow == NULL;
    /* The same rule on both tables works without `follow`, if the application keeps the rule's columns equal in
     * both. */
    const bool has_same_rule =
        child != parent && parent->routing->n_links == 0 && strcmp(child->routing->where, parent->routing->where) == 0;

    return !table_is_filtered(parent) || has_same_rule || is_linked_by(child, parent, key->own, true) ||
           (has_only_referenced_by && is_linked_by(parent, child, key->theirs, false));
}

void check_foreign_keys(SourceReport *report)
{
    const GArray *keys = report->resolved->foreign_keys;

    for (guint i = 0; !findings_have_errors(report->findings) && i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);
        const char *child = key->child->table->label;
        const char *parent = key->parent->table->label;

        if (has_its_parents(key)) {
            continue;
        }
        g_autofree char *columns = foreign_key_columns(key);
        Finding *finding =
            findings_add(report->findings, SEVERITY_WARNING, "missing_parent", key->child->spec->place,
                         "a spoke may get rows of %s whose foreign key (%s) points at rows of %s that it does not get",
                         child, columns, parent);
        if (key->child != key->parent && key->child->spec->follow == NULL) {
            finding_remedy(finding, "give %s `follow: %s`", child, parent);
        }
        if (key->child != key->parent) {
            finding_remedy(finding, "%sroute %s by `referenced_by` alone, with %s in its list",
                           finding->remedies->len > 0 ? "or " : "", parent, child);
        }
        finding_remedy(finding, "%ssend all of %s to every spoke, or accept it",
                       finding->remedies->len > 0 ? "or " : "", parent);
    }
}

#include "capture/check/check_foreign_keys.h"

#include "plan/table_links.h"

static bool is_tied_by(const Pb__Table *table, const Pb__Table *anchor, const GArray *own, bool is_parent)
{
    for (size_t i = 0; i < table->routing->n_links; i++) {
        const Pb__TableLink *kin = table->routing->links[i];

        if (kin->anchor == anchor->oid && kin->is_parent == is_parent && kin->n_own == own->len &&
            memcmp(kin->own, own->data, own->len * sizeof *kin->own) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_its_parents(const ForeignKey *key)
{
    const Pb__Table *child = key->child->table;
    const Pb__Table *parent = key->parent->table;
    const bool goes_with_referrers = parent->routing->where[0] == '\0' && key->parent->spec->follow == NULL;
    /* One rule on both is the way to do it without `follow`: the application keeps their columns alike. */
    const bool has_same_rule =
        child != parent && parent->routing->n_links == 0 && strcmp(child->routing->where, parent->routing->where) == 0;

    return !table_is_filtered(parent) || has_same_rule || is_tied_by(child, parent, key->own, true) ||
           (goes_with_referrers && is_tied_by(parent, child, key->theirs, false));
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
        Finding *finding = findings_add(report->findings, SEVERITY_WARNING, "missing_parent", key->child->spec->place,
                                        "a spoke may hold rows of %s that point, by (%s), at rows of %s which it lacks",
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

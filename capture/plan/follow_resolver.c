#include "capture/plan/follow_resolver.h"

#include "plan/capture_config.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "postgres/catalog/column_names.h"
#include "proto/message.h"
#include "routing/follow/row_key.h"

typedef enum {
    UNSEEN,
    IN_PROGRESS,
    DONE,
} VisitState;

typedef struct {
    ResolvedTables *resolved;
    VisitState *progress; /* for each table */
} FollowResolver;

static bool find_named(const FollowResolver *resolver, const Pb__TableName *name, guint *index, GError **error)
{
    for (*index = 0; *index < resolver->resolved->tables->len; (*index)++) {
        const Pb__Table *table = resolved_table(resolver->resolved, *index)->table;

        if (strcmp(table->schema, name->schema) == 0 && strcmp(table->name, name->name) == 0) {
            return true;
        }
    }
    error_set(error, ERROR_CONFIG, "%s.%s is not one of the replicated tables", name->schema, name->name);
    return error_hint(error, "check its name, and list it under tables; names are spelled as in SQL");
}

static bool check_pair(const Pb__Table *table, uint32_t attnum, const Pb__Table *anchor, uint32_t theirs,
                       GError **error)
{
    const Pb__Column *own = table_column(table, attnum);
    const Pb__Column *other = table_column(anchor, theirs);

    if (own == NULL || other == NULL) {
        error_set(error, ERROR_CONFIG, "its link to %s has a generated column, which the source does not log",
                  anchor->label);
        return error_hint(error, UNSENT_HINT);
    }
    if (!columns_can_be_paired(own, other)) {
        error_set(error, ERROR_CONFIG, "%s (%s) and %s of %s (%s) cannot be compared exactly", own->name, own->type,
                  other->name, anchor->label, other->type);
        return error_hint(error, "link by integers or numeric, by text under a deterministic collation, or by two "
                                 "columns of one type such as uuid or date");
    }
    return true;
}

static bool add_link(Pb__Table *table, const Pb__Table *anchor, const GArray *own, const GArray *theirs, bool is_parent,
                     GError **error)
{
    Pb__TableLink *link = MESSAGE_NEW(table_link);
    bool ok = true;

    MESSAGE_APPEND(table->routing, links, link);
    link->anchor = anchor->oid;
    link->is_parent = is_parent;
    for (guint i = 0; ok && i < own->len; i++) {
        MESSAGE_APPEND(link, own, g_array_index(own, uint32_t, i));
        MESSAGE_APPEND(link, theirs, g_array_index(theirs, uint32_t, i));
        ok = check_pair(table, link->own[i], anchor, link->theirs[i], error);
    }
    return ok;
}

static bool is_on_columns(const ForeignKey *key, char *const *names, size_t count)
{
    bool is_on = key->own->len == count;

    for (guint i = 0; is_on && i < count; i++) {
        const Pb__Column *column = table_column(key->child->table, g_array_index(key->own, uint32_t, i));

        is_on = column != NULL && column_names_contain(names, count, column->name);
    }
    return is_on;
}

/* The ForeignKeys from one table to the other. If any column names are given, only the keys on just those columns. */
static GPtrArray *find_keys(const FollowResolver *resolver, const CatalogTable *child, const CatalogTable *parent,
                            char *const *names, size_t count)
{
    const GArray *all = resolver->resolved->foreign_keys;
    GPtrArray *keys = g_ptr_array_new();

    for (guint i = 0; i < all->len; i++) {
        ForeignKey *key = &g_array_index(all, ForeignKey, i);

        if (key->child == child && key->parent == parent && (count == 0 || is_on_columns(key, names, count))) {
            g_ptr_array_add(keys, key);
        }
    }
    return keys;
}

static GArray *attnums_of(const Pb__Table *table, char *const *names, size_t count)
{
    GArray *attnums = g_array_new(FALSE, TRUE, sizeof(uint32_t));

    g_array_set_size(attnums, (guint)count);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < table->n_columns; k++) {
            if (strcmp(table->columns[k]->name, names[i]) == 0) {
                g_array_index(attnums, uint32_t, i) = table->columns[k]->attnum;
            }
        }
    }
    return attnums;
}

static bool pair_with_key(const CatalogTable *child, const CatalogTable *parent, GError **error)
{
    const Pb__TableSpec *entry = child->spec;
    RowIdentity key = parent->identity.kind <= ROW_IDENTITY_UNIQUE_INDEX ? parent->identity : (RowIdentity){0};

    for (guint i = 0; i < parent->indexes->len; i++) {
        const UniqueIndex *index = parent->indexes->pdata[i];

        if (index->is_primary) {
            key = (RowIdentity){.columns = (char *const *)index->columns->pdata, .column_count = index->columns->len};
        }
    }
    if (key.column_count != entry->n_by) {
        error_set(error, ERROR_CONFIG,
                  "no foreign key to %s is on those columns, and that table has no primary key of %zu",
                  parent->table->label, entry->n_by);
        return error_hint(error, "give `by` a column for each of its primary key's, in their order");
    }
    g_autoptr(GArray) own = attnums_of(child->table, entry->by, entry->n_by);
    g_autoptr(GArray) theirs = attnums_of(parent->table, key.columns, key.column_count);
    return add_link(child->table, parent->table, own, theirs, true, error);
}

static bool refuse_ambiguous(const GPtrArray *keys, GError **error)
{
    error_set(error, ERROR_CONFIG, "it has %u foreign keys to %s", keys->len,
              ((const ForeignKey *)keys->pdata[0])->parent->table->label);
    for (guint i = 0; i < keys->len; i++) {
        g_autofree char *columns = foreign_key_columns(keys->pdata[i]);

        error_hint(error, "%s `by: [%s]` for %s", i == 0 ? "choose one with" : "or", columns,
                   ((const ForeignKey *)keys->pdata[i])->name);
    }
    return false;
}

static bool link_to_parent(const FollowResolver *resolver, const CatalogTable *child, const CatalogTable *parent,
                           GError **error)
{
    const Pb__TableSpec *entry = child->spec;
    g_autoptr(GPtrArray) keys = find_keys(resolver, child, parent, entry->by, entry->n_by);

    for (size_t i = 0; i < entry->n_by; i++) {
        if (!column_names_check(child->table, entry->by[i], error)) {
            return false;
        }
    }
    if (keys->len == 0 && entry->n_by == 0) {
        error_set(error, ERROR_CONFIG, "it has no foreign key to %s", parent->table->label);
        return error_hint(error, "name the columns that hold that table's primary key with `by: [COLUMN, ...]`; if the "
                                 "key points the other way, use referenced_by");
    }
    if (keys->len != 1) {
        return keys->len == 0 ? pair_with_key(child, parent, error) : refuse_ambiguous(keys, error);
    }
    const ForeignKey *key = keys->pdata[0];
    return add_link(child->table, parent->table, key->own, key->theirs, true, error);
}

static bool link_to_referrer(const FollowResolver *resolver, const CatalogTable *table, const CatalogTable *referrer,
                             GError **error)
{
    g_autoptr(GPtrArray) keys = find_keys(resolver, referrer, table, NULL, 0);
    bool ok = keys->len > 0;

    if (!ok) {
        error_set(error, ERROR_CONFIG, "%s has no foreign key to it", referrer->table->label);
        error_hint(error, "add one, which may be NOT VALID; if the key points the other way, use follow");
    }
    for (guint i = 0; ok && i < keys->len; i++) {
        const ForeignKey *key = keys->pdata[i];

        ok = add_link(table->table, referrer->table, key->theirs, key->own, false, error);
    }
    return ok;
}

static void visit(FollowResolver *resolver, guint index, unsigned depth);

/* Also raises the table's rank above that anchor's. */
static CatalogTable *find_anchor(FollowResolver *resolver, Pb__Table *table, const Pb__TableName *name, unsigned depth,
                                 GError **error)
{
    guint index = 0;

    if (!find_named(resolver, name, &index, error)) {
        return NULL;
    }
    CatalogTable *anchor = resolved_table(resolver->resolved, index);
    if (resolver->progress[index] == IN_PROGRESS) {
        error_set(error, ERROR_CONFIG, "the rows of %s in turn go where those of this table go, which makes a cycle",
                  anchor->table->label);
        error_hint(error, "give one table of the cycle a `where` in place of its follow or referenced_by");
        return NULL;
    }
    if (depth < MAX_RANK) {
        visit(resolver, index, depth + 1);
    }
    table->routing->rank = MAX(table->routing->rank, anchor->table->routing->rank + 1);
    if (depth == MAX_RANK || table->routing->rank > MAX_RANK) {
        error_set(error, ERROR_CONFIG, "its chain has more than %d links", MAX_RANK);
        return NULL;
    }
    return resolved_faults(resolver->resolved, index)->len == 0 ||
                   error_set(error, ERROR_CONFIG, "%s must be fixed first", anchor->table->label)
               ? anchor
               : NULL;
}

static void link_table(FollowResolver *resolver, guint index, unsigned depth)
{
    const CatalogTable *table = resolved_table(resolver->resolved, index);
    const Pb__TableSpec *entry = table->spec;
    g_autoptr(GError) failure = NULL;
    const CatalogTable *anchor =
        entry->follow != NULL ? find_anchor(resolver, table->table, entry->follow, depth, &failure) : NULL;
    const bool follow_is_ok =
        entry->follow == NULL || (anchor != NULL && link_to_parent(resolver, table, anchor, &failure));
    bool ok = follow_is_ok;

    for (size_t i = 0; ok && i < entry->n_referenced_by; i++) {
        anchor = find_anchor(resolver, table->table, entry->referenced_by[i], depth, &failure);
        ok = anchor != NULL && link_to_referrer(resolver, table, anchor, &failure);
    }
    if (!ok) {
        error_prefix(&failure, "%s of %s: ", follow_is_ok ? "referenced_by" : "follow", table->table->label);
        findings_add_error(resolved_faults(resolver->resolved, index), SEVERITY_MISTAKE, "follow",
                           follow_is_ok ? entry->referenced_place : entry->follow_place, failure);
    }
}

static void visit(FollowResolver *resolver, guint index, unsigned depth)
{
    if (resolver->progress[index] == UNSEEN && resolved_table(resolver->resolved, index)->indexes != NULL) {
        resolver->progress[index] = IN_PROGRESS;
        link_table(resolver, index, depth);
    }
    resolver->progress[index] = DONE;
}

void follow_resolve(ResolvedTables *resolved)
{
    g_autofree VisitState *progress = g_new0(VisitState, resolved->tables->len + 1);
    g_autoptr(GHashTable) tables = tables_by_oid(&resolved->whole);
    FollowResolver resolver = {resolved, progress};

    for (guint i = 0; i < resolved->tables->len; i++) {
        visit(&resolver, i, 0);
    }
    for (guint i = 0; i < resolved->tables->len; i++) {
        Pb__Table *table = resolved_table(resolved, i)->table;

        if (resolved_faults(resolved, i)->len > 0) {
            table_clear_links(table);
        }
        for (size_t k = 0; k < table->routing->n_links; k++) {
            ((Pb__Table *)g_hash_table_lookup(tables, GUINT_TO_POINTER(table->routing->links[k]->anchor)))
                ->routing->is_anchor = true;
        }
    }
}

#include "cli/setup/init_template.h"

#include "config/yaml/quote.h"
#include "plan/spoke_view.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"

#define PLACE_PATTERN                                                                                               \
    "^([a-z][a-z0-9_]*_)?(tenant|org|organi[sz]ation|company|region|country|territory|district|zone|site|location|" \
    "store|shop|branch|office|warehouse|plant|facility|shard)(_?(id|code|key|name|no|number))?$"

enum {
    TABLE_INDENT = 6,
    KEY_INDENT = 8,
};

static const char HEAD[] = "# Written by `trailhub init`. Take out the tables that no spoke needs, give the others "
                           "their rules, and name your\n"
                           "# spokes. Then run `trailhub check`, which changes nothing.\n"
                           "\n"
                           "# Only for captures or spokes on other hosts:\n"
                           "# hub:\n"
                           "#   listen: 0.0.0.0:7809\n"
                           "#   address: hub.example.com:7809\n"
                           "\n"
                           "spokes:\n"
                           "  site1:\n"
                           "    # Its database, which may be empty:\n"
                           "    # dsn: host=HOST dbname=NAME user=USER password=${SITE1_PASSWORD}\n"
                           "    vars:\n"
                           "      # A rule reads these as spoke.NAME; a list goes with `= ANY(spoke.NAME)`.\n";

static const char ABOUT_TABLES[] =
    "    # A table without `where` sends every row to every spoke. Each `where` below is a guess from a column's "
    "name.\n"
    "    # A `follow` sends a row wherever its parent goes, and is a guess from the foreign keys.\n"
    "    # `schema.*: {}` stands for all the tables of a schema that are not named, those made later too.\n"
    "    # A partitioned table stands for its partitions. Views and unlogged tables cannot be replicated.\n";

typedef struct {
    const TableList *census;
    GRegex *place;
    GHashTable *spread; /* from the name of a column that may say where a row belongs, to how many tables have it */
    GTree *vars;        /* that the suggested rules use, to an example of a value */
    GHashTable *links;  /* from a CatalogTable that may follow another to that ForeignKey */
    GString *tables;
} InitTemplate;

/* An example of a value, or NULL if the column is unlikely to route rows. */
static const char *example_for(const InitTemplate *starter, const Pb__Column *column)
{
    if (!g_str_is_ascii(column->name) || !g_regex_match(starter->place, column->name, 0, NULL)) {
        return NULL;
    }
    switch (column->base_type_oid) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_NUMERIC:
        return "1";
    case OID_UUID:
        return "00000000-0000-0000-0000-000000000000";
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_BPCHAR:
        return column->equal_by_bytes ? "VALUE" : NULL;
    default:
        return column->is_enum ? "LABEL" : NULL;
    }
}

static unsigned spread_of(const InitTemplate *starter, const Pb__Column *column)
{
    return column != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(starter->spread, column->name)) : 0;
}

static void count_places(void *data, void *context)
{
    const Pb__Table *table = ((const CatalogTable *)data)->table;
    InitTemplate *starter = context;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        if (example_for(starter, column) != NULL) {
            g_hash_table_insert(starter->spread, column->name, GUINT_TO_POINTER(spread_of(starter, column) + 1));
        }
    }
}

/* The column that most tables share is the likeliest to divide the whole database. */
static const Pb__Column *find_place(const InitTemplate *starter, const Pb__Table *table)
{
    const Pb__Column *best = NULL;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        if (spread_of(starter, column) > spread_of(starter, best) && example_for(starter, column) != NULL) {
            best = column;
        }
    }
    return best;
}

static bool is_placed(const InitTemplate *starter, const CatalogTable *table)
{
    return g_hash_table_contains(starter->links, table) || find_place(starter, table->table) != NULL;
}

static bool is_required(const ForeignKey *key)
{
    const Pb__Column *column = table_column(key->child->table, g_array_index(key->own, uint32_t, 0));

    return column != NULL && column->not_null;
}

/* A table without such a column follows the nearest that has one, by a key that is never NULL if it can. */
static void find_links(const InitTemplate *starter)
{
    const GArray *keys = starter->census->resolved->foreign_keys;

    for (guint found = 1; found > 0;) {
        g_autoptr(GHashTable) next = g_hash_table_new(NULL, NULL);
        GHashTableIter each;
        void *child = NULL;
        void *link = NULL;

        for (guint i = 0; i < keys->len; i++) {
            ForeignKey *key = &g_array_index(keys, ForeignKey, i);
            const ForeignKey *rival = g_hash_table_lookup(next, key->child);

            if (!is_placed(starter, key->child) && is_placed(starter, key->parent) &&
                (rival == NULL || (!is_required(rival) && is_required(key)))) {
                g_hash_table_insert(next, (void *)key->child, key);
            }
        }
        found = g_hash_table_size(next);
        for (g_hash_table_iter_init(&each, next); g_hash_table_iter_next(&each, &child, &link);) {
            g_hash_table_insert(starter->links, child, link);
        }
    }
}

/* For a table that has such a column itself. */
static const ForeignKey *find_other_link(const InitTemplate *starter, const CatalogTable *table)
{
    const GArray *keys = starter->census->resolved->foreign_keys;

    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);

        if (key->child == table && key->parent != table && is_placed(starter, key->parent)) {
            return key;
        }
    }
    return NULL;
}

static void suggest_link(const InitTemplate *starter, const ForeignKey *link)
{
    const GArray *keys = starter->census->resolved->foreign_keys;
    g_autofree char *parent = quote_yaml_scalar(link->parent->table->label);
    g_autoptr(GString) by = g_string_new(NULL);
    bool has_rival = false;

    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);

        has_rival = has_rival || (key != link && key->child == link->child && key->parent == link->parent);
    }
    for (guint i = 0; has_rival && i < link->own->len; i++) {
        const Pb__Column *column = table_column(link->child->table, g_array_index(link->own, uint32_t, i));
        const char *name = column != NULL ? column->name : "COLUMN";
        g_autofree char *quoted = g_regex_match_simple("^[a-z_][a-z0-9_]*$", name, G_REGEX_DOLLAR_ENDONLY, 0)
                                      ? g_strdup(name)
                                      : quoted_identifier(name);
        g_autofree char *scalar = quote_yaml_scalar(quoted);

        g_string_append_printf(by, "%s%s", i > 0 ? ", " : "", scalar);
    }
    append_yaml_comment(starter->tables, KEY_INDENT, "follow: %s", parent);
    if (has_rival) {
        append_yaml_comment(starter->tables, KEY_INDENT, "by: [%s]", by->str);
    }
}

static void suggest_rule(InitTemplate *starter, const Pb__Table *table)
{
    const Pb__Column *best = find_place(starter, table);

    if (best == NULL) {
        return;
    }
    char *var = g_ascii_strdown(best->name, -1);
    const char *quote = g_str_equal(var, best->name) ? "" : "\"";
    g_autofree char *rule = g_strdup_printf("%s%s%s = spoke.%s", quote, best->name, quote, var);
    g_autofree char *scalar = quote_yaml_scalar(rule);

    append_yaml_comment(starter->tables, KEY_INDENT, "where: %s", scalar);
    g_tree_replace(starter->vars, var, (void *)example_for(starter, best));
}

static void add_table(InitTemplate *starter, guint index)
{
    const CatalogTable *table = resolved_table(starter->census->resolved, index);
    g_autofree char *name = quote_yaml_scalar(table->table->label);
    g_autofree char *objection = table_list_problem(starter->census, index);

    if (objection != NULL) {
        append_yaml_comment(starter->tables, TABLE_INDENT, "%s:    # left out: %s", name, objection);
        return;
    }
    g_string_append_printf(starter->tables, "%*s%s:\n", TABLE_INDENT, "", name);
    suggest_rule(starter, table->table);
    if (g_hash_table_contains(starter->links, table)) {
        suggest_link(starter, g_hash_table_lookup(starter->links, table));
    } else if (find_other_link(starter, table) != NULL) {
        append_yaml_comment(starter->tables, KEY_INDENT, "or, to keep each row with its parent:");
        suggest_link(starter, find_other_link(starter, table));
    }
    if (table_is_not_unique(table)) {
        append_yaml_comment(starter->tables, KEY_INDENT,
                            "key: [COLUMN, ...]    # it has no key, which is exact but slower");
    }
}

static const char *schema_at(const ResolvedTables *resolved, guint index)
{
    return resolved_table(resolved, index)->table->schema;
}

static int compare_names(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

static gboolean add_var(void *name, void *example, void *text)
{
    append_yaml_comment(text, TABLE_INDENT, "%s: %s", (const char *)name, (const char *)example);
    return FALSE;
}

char *init_template_text(const char *source, const char *dsn, const TableList *census)
{
    g_autoptr(GRegex) place = g_regex_new(PLACE_PATTERN, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GHashTable) spread = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GTree) vars = g_tree_new_full(compare_names, NULL, g_free, NULL);
    g_autoptr(GString) entries = g_string_new(NULL);
    g_autoptr(GHashTable) links = g_hash_table_new(NULL, NULL);
    InitTemplate starter = {census, place, spread, vars, links, entries};
    GPtrArray *tables = census->resolved->tables;

    g_ptr_array_foreach(tables, count_places, &starter);
    find_links(&starter);
    for (guint i = 0; i < tables->len; i++) {
        if (i > 0 && !g_str_equal(schema_at(census->resolved, i - 1), schema_at(census->resolved, i))) {
            g_string_append_c(entries, '\n');
        }
        add_table(&starter, i);
    }
    GString *text = g_string_new(HEAD);
    g_autofree char *scalar = quote_yaml_scalar(dsn);

    g_tree_foreach(vars, add_var, text);
    g_string_append_printf(text, "\nsources:\n  %s:\n    dsn: %s\n%s    tables:\n%s", source, scalar, ABOUT_TABLES,
                           entries->str);
    return g_string_free(text, FALSE);
}

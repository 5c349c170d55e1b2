#include "cli/setup/init_template.h"

#include "config/yaml/quote.h"
#include "plan/table.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"

/* Names of columns that probably say which site a row belongs to. */
#define SITE_COLUMN_PATTERN                                                                                         \
    "^([a-z][a-z0-9_]*_)?(tenant|org|organi[sz]ation|company|region|country|territory|district|zone|site|location|" \
    "store|shop|branch|office|warehouse|plant|facility|shard)(_?(id|code|key|name|no|number))?$"

enum {
    TABLE_INDENT = 6,
    KEY_INDENT = 8,
};

static const char HEAD[] =
    "# Written by `trailhub init`. Remove the tables that no spoke needs, add rules to the others, and name your\n"
    "# spokes. Then run `trailhub check`, which changes nothing.\n"
    "\n"
    "# Needed only if a capture or a spoke runs on another host:\n"
    "# hub:\n"
    "#   listen: 0.0.0.0:7809\n"
    "#   address: hub.example.com:7809\n"
    "\n"
    "spokes:\n"
    "  site1:\n"
    "    # The target database, which may be empty:\n"
    "    # dsn: host=HOST dbname=NAME user=USER password=${SITE1_PASSWORD}\n"
    "    # For a SQLite file, write sqlite:site1.db. For MariaDB, MySQL or Oracle, write odbc: and a connection "
    "string.\n"
    "    vars:\n"
    "      # A rule reads a var as spoke.NAME. If the var is a list, write `= ANY(spoke.NAME)`.\n";

static const char ABOUT_TABLES[] =
    "    # A table without `where` sends every row to every spoke. Each `where` below is guessed from a column name.\n"
    "    # `follow` sends a row to the same spokes as its parent row. It is guessed from the foreign keys.\n"
    "    # `schema.*: {}` means all other tables of that schema, including tables that are created later.\n"
    "    # A partitioned table includes its partitions. Views and unlogged tables cannot be replicated.\n";

typedef struct {
    const TableList *list;
    GRegex *site_column;
    GHashTable *table_counts; /* from the name of a site column to the number of tables that have it */
    GHashTable *vars;         /* from each var in the suggested rules to an example value */
    GHashTable *links;        /* from a CatalogTable to the ForeignKey that it could follow */
    GString *tables;
} InitTemplate;

/* Returns an example value for a site column, and NULL for any other column. */
static const char *example_for(const InitTemplate *draft, const Pb__Column *column)
{
    if (!g_str_is_ascii(column->name) || !g_regex_match(draft->site_column, column->name, 0, NULL)) {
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

static unsigned table_count(const InitTemplate *draft, const Pb__Column *column)
{
    return column != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(draft->table_counts, column->name)) : 0;
}

static void count_site_columns(void *data, void *context)
{
    const Pb__Table *table = ((const CatalogTable *)data)->table;
    InitTemplate *draft = context;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        if (example_for(draft, column) != NULL) {
            g_hash_table_insert(draft->table_counts, column->name, GUINT_TO_POINTER(table_count(draft, column) + 1));
        }
    }
}

/* Prefers the site column that the most tables have, because it probably divides the whole database. */
static const Pb__Column *find_site_column(const InitTemplate *draft, const Pb__Table *table)
{
    const Pb__Column *best = NULL;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        if (table_count(draft, column) > table_count(draft, best) && example_for(draft, column) != NULL) {
            best = column;
        }
    }
    return best;
}

static bool can_be_routed(const InitTemplate *draft, const CatalogTable *table)
{
    return g_hash_table_contains(draft->links, table) || find_site_column(draft, table->table) != NULL;
}

static bool is_not_null(const ForeignKey *key)
{
    const Pb__Column *column = table_column(key->child->table, g_array_index(key->own, uint32_t, 0));

    return column != NULL && column->not_null;
}

/* A table without a site column follows the nearest table that has one. A NOT NULL foreign key is preferred. */
static void find_links(const InitTemplate *draft)
{
    const GArray *keys = draft->list->resolved->foreign_keys;

    for (guint found = 1; found > 0;) {
        g_autoptr(GHashTable) next = g_hash_table_new(NULL, NULL);

        for (guint i = 0; i < keys->len; i++) {
            ForeignKey *key = &g_array_index(keys, ForeignKey, i);
            const ForeignKey *other = g_hash_table_lookup(next, key->child);

            if (!can_be_routed(draft, key->child) && can_be_routed(draft, key->parent) &&
                (other == NULL || (!is_not_null(other) && is_not_null(key)))) {
                g_hash_table_insert(next, (void *)key->child, key);
            }
        }
        found = g_hash_table_size(next);
        g_autoptr(GList) links = g_hash_table_get_values(next);
        for (const GList *link = links; link != NULL; link = link->next) {
            g_hash_table_insert(draft->links, (void *)((ForeignKey *)link->data)->child, link->data);
        }
    }
}

/* For a table that has its own site column. */
static const ForeignKey *find_other_link(const InitTemplate *draft, const CatalogTable *table)
{
    const GArray *keys = draft->list->resolved->foreign_keys;

    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);

        if (key->child == table && key->parent != table && can_be_routed(draft, key->parent)) {
            return key;
        }
    }
    return NULL;
}

static void suggest_link(const InitTemplate *draft, const ForeignKey *link)
{
    const GArray *keys = draft->list->resolved->foreign_keys;
    g_autofree char *parent = quote_yaml_scalar(link->parent->table->label);
    g_autoptr(GString) by = g_string_new(NULL);
    bool is_ambiguous = false;

    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);

        is_ambiguous = is_ambiguous || (key != link && key->child == link->child && key->parent == link->parent);
    }
    for (guint i = 0; is_ambiguous && i < link->own->len; i++) {
        const Pb__Column *column = table_column(link->child->table, g_array_index(link->own, uint32_t, i));
        const char *name = column != NULL ? column->name : "COLUMN";
        g_autofree char *quoted = g_regex_match_simple("^[a-z_][a-z0-9_]*$", name, G_REGEX_DOLLAR_ENDONLY, 0)
                                      ? g_strdup(name)
                                      : quoted_identifier(name);
        g_autofree char *scalar = quote_yaml_scalar(quoted);

        g_string_append_printf(by, "%s%s", i > 0 ? ", " : "", scalar);
    }
    append_yaml_comment(draft->tables, KEY_INDENT, "follow: %s", parent);
    if (is_ambiguous) {
        append_yaml_comment(draft->tables, KEY_INDENT, "by: [%s]", by->str);
    }
}

static void suggest_rule(InitTemplate *draft, const Pb__Table *table)
{
    const Pb__Column *best = find_site_column(draft, table);

    if (best == NULL) {
        return;
    }
    char *var = g_ascii_strdown(best->name, -1);
    const char *quote = g_str_equal(var, best->name) ? "" : "\"";
    g_autofree char *rule = g_strdup_printf("%s%s%s = spoke.%s", quote, best->name, quote, var);
    g_autofree char *scalar = quote_yaml_scalar(rule);

    append_yaml_comment(draft->tables, KEY_INDENT, "where: %s", scalar);
    g_hash_table_replace(draft->vars, var, (void *)example_for(draft, best));
}

static void add_table(InitTemplate *draft, guint index)
{
    const CatalogTable *table = resolved_table(draft->list->resolved, index);
    g_autofree char *name = quote_yaml_scalar(table->table->label);
    g_autofree char *problem = table_list_problem(draft->list, index);

    if (problem != NULL) {
        append_yaml_comment(draft->tables, TABLE_INDENT, "%s:    # left out: %s", name, problem);
        return;
    }
    g_string_append_printf(draft->tables, "%*s%s:\n", TABLE_INDENT, "", name);
    suggest_rule(draft, table->table);
    if (g_hash_table_contains(draft->links, table)) {
        suggest_link(draft, g_hash_table_lookup(draft->links, table));
    } else if (find_other_link(draft, table) != NULL) {
        append_yaml_comment(draft->tables, KEY_INDENT, "or, to keep each row with its parent:");
        suggest_link(draft, find_other_link(draft, table));
    }
    if (table_is_not_unique(table)) {
        append_yaml_comment(draft->tables, KEY_INDENT,
                            "key: [COLUMN, ...]    # it has no key; that works, but is slower");
    }
}

char *init_template_text(const char *source, const char *dsn, const TableList *list)
{
    g_autoptr(GRegex) site_column =
        g_regex_new(SITE_COLUMN_PATTERN, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GHashTable) table_counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) vars = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) entries = g_string_new(NULL);
    g_autoptr(GHashTable) links = g_hash_table_new(NULL, NULL);
    InitTemplate draft = {list, site_column, table_counts, vars, links, entries};
    GPtrArray *tables = list->resolved->tables;

    g_ptr_array_foreach(tables, count_site_columns, &draft);
    find_links(&draft);
    for (guint i = 0; i < tables->len; i++) {
        const char *schema = resolved_table(list->resolved, i)->table->schema;
        if (i > 0 && !g_str_equal(schema, resolved_table(list->resolved, i - 1)->table->schema)) {
            g_string_append_c(entries, '\n');
        }
        add_table(&draft, i);
    }
    GString *text = g_string_new(HEAD);
    g_autofree char *scalar = quote_yaml_scalar(dsn);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(vars), (GCompareFunc)strcmp);

    for (const GList *name = names; name != NULL; name = name->next) {
        append_yaml_comment(text, TABLE_INDENT, "%s: %s", (char *)name->data,
                            (char *)g_hash_table_lookup(vars, name->data));
    }
    g_string_append_printf(text, "\nsources:\n  %s:\n    dsn: %s\n%s    tables:\n%s", source, scalar, ABOUT_TABLES,
                           entries->str);
    return g_string_free(text, FALSE);
}

#include "routing/router_plan.h"

#include "proto/message.h"

struct CutViews {
    const Pb__Cut *cut;
    Pb__Plan *plan;
    uint64_t *hashes; /* for each table, for each spoke */
    Pb__Cut view;
};

char *constant_key(const char *type, const char *spelling)
{
    return g_strdup_printf("%zu:%s%s", strlen(type), type, spelling);
}

GHashTable *plan_constants(const Pb__Plan *plan)
{
    GHashTable *constants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_constants; i++) {
        const Pb__Constant *constant = plan->constants[i];
        g_hash_table_insert(constants, constant_key(constant->type, constant->spelling), constant->canonical);
    }
    return constants;
}

static const char *look_up_constant(void *constants, const char *type, const char *spelling, GError **error)
{
    g_autofree char *key = constant_key(type, spelling);
    const char *canonical = g_hash_table_lookup(constants, key);

    if (canonical == NULL) {
        error_set(error, ERROR_CORRUPT, "the cut lacks a constant of type %s", type);
    }
    return canonical;
}

static void free_routes(void *routes)
{
    if (routes != NULL) {
        routes_free(routes);
    }
}

GPtrArray *plan_compile(const Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) constants = plan_constants(plan);
    g_autoptr(GPtrArray) compiled = g_ptr_array_new_with_free_func(free_routes);
    const ConstantReader reader = {look_up_constant, constants};

    for (size_t i = 0; i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        const bool is_sound = table->problem[0] == '\0';
        Routes *routes = is_sound ? routes_compile(table, plan->spokes, plan->n_spokes, &reader, error) : NULL;
        if (is_sound && routes == NULL) {
            error_prefix(error, "rule of %s: ", table->label);
            return NULL;
        }
        g_ptr_array_add(compiled, routes);
    }
    return g_steal_pointer(&compiled);
}

Pb__Load *cut_load(const Pb__Cut *cut, const char *spoke)
{
    for (size_t i = 0; i < cut->n_loads; i++) {
        if (strcmp(cut->loads[i]->spoke, spoke) == 0) {
            return cut->loads[i];
        }
    }
    return NULL;
}

GHashTable *cut_loaded_tables(const Pb__Cut *cut, const char *spoke)
{
    GHashTable *labels = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < cut->n_loads; i++) {
        const Pb__Load *load = cut->loads[i];
        const bool counts = spoke == NULL || strcmp(load->spoke, spoke) == 0;
        for (size_t k = 0; counts && k < load->n_tables; k++) {
            g_hash_table_add(labels, load->tables[k]);
        }
    }
    return labels;
}

static Pb__Table *public_part(const Pb__Table *table)
{
    Pb__Table part = *table;

    part.where = "";
    part.n_leaves = part.n_labels = 0;
    part.files = part.attributes = 0;
    part.rewrites = 0;
    /* The cause may quote another spoke's var. */
    part.problem = table->problem[0] != '\0' ? "cannot be replicated as it is now" : "";
    Pb__Table *copy = message_copy(&part);
    for (size_t i = 0; i < copy->n_columns; i++) {
        message_clear_texts(&copy->columns[i]->enum_labels, &copy->columns[i]->n_enum_labels);
    }
    return copy;
}

CutViews *cut_views_new(const Pb__Cut *cut)
{
    const Pb__Plan *plan = cut->plan;
    CutViews *views = g_new0(CutViews, 1);

    views->cut = cut;
    views->plan = MESSAGE_NEW(plan);
    views->hashes = g_new(uint64_t, plan->n_tables * plan->n_spokes + 1);
    for (size_t i = 0; i < plan->n_tables; i++) {
        MESSAGE_APPEND(views->plan, tables, public_part(plan->tables[i]));
        rule_hashes(plan->tables[i]->where, plan->spokes, plan->n_spokes, &views->hashes[i * plan->n_spokes]);
    }
    return views;
}

void cut_views_free(CutViews *views)
{
    message_free(views->plan);
    g_free(views->hashes);
    g_free(views);
}

const Pb__Cut *cut_views_for(CutViews *views, size_t spoke)
{
    const Pb__Cut *cut = views->cut;

    for (size_t i = 0; i < views->plan->n_tables; i++) {
        views->plan->tables[i]->rule_hash = views->hashes[i * cut->plan->n_spokes + spoke];
    }

    pb__cut__init(&views->view);
    views->view.plan = views->plan;
    views->view.database = cut->database;
    views->view.follows_prepare = cut->follows_prepare;
    views->view.snapshot = cut_load(cut, cut->plan->spokes[spoke]->name) != NULL ? cut->snapshot : 0;
    return &views->view;
}

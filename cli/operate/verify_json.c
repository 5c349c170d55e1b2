#include "base/text.h"
#include "cli/operate/verify_report.h"
#include "proto/message.h"
#include "proto/position.h"

/* From best to worst. A spoke has the worst state of its tables. */
typedef enum {
    VERIFY_EQUAL,
    VERIFY_REPAIRED,
    VERIFY_UNVERIFIED,
    VERIFY_DIFFERENT,
} VerifyState;

static const char *const STATE_NAMES[] = {"equal", "repaired", "unverified", "different"};

static VerifyState state_of(const Pb__TableComparison *table)
{
    const bool differs = table->missing != NULL || table->extra != NULL || table->changed != NULL;

    if (table->problem[0] != '\0') {
        return differs ? VERIFY_DIFFERENT : VERIFY_UNVERIFIED;
    }
    if (differs) {
        return table->is_repaired ? VERIFY_REPAIRED : VERIFY_DIFFERENT;
    }
    return VERIFY_EQUAL;
}

static void add_discrepancy(json_t *table, json_t *samples, const char *kind, const Pb__Discrepancy *discrepancy)
{
    json_object_set_new(table, kind, json_integer(discrepancy != NULL ? (json_int_t)discrepancy->rows : 0));
    json_object_set_new(samples, kind,
                        discrepancy != NULL ? json_texts(discrepancy->keys, discrepancy->n_keys) : json_array());
}

static json_t *json_table(const Pb__Comparison *comparison, const Pb__TableComparison *found)
{
    const Position position = position_from_message(comparison->position);
    json_t *table = json_pack("{s:o, s:o, s:s, s:o?, s:o*, s:o*}", "source", json_text(comparison->source), "table",
                              json_text(found->table), "state", STATE_NAMES[state_of(found)], "rule",
                              json_optional_text(found->rule), "otherwise", json_optional_text(found->otherwise),
                              "problem", json_optional_text(found->problem));

    if (found->n_left_out > 0) {
        json_object_set_new(table, "left_out", json_texts(found->left_out, found->n_left_out));
    }
    if (state_of(found) == VERIFY_UNVERIFIED) {
        return table;
    }
    json_t *samples = json_pack("{s:o}", "columns", json_texts(found->key, found->n_key));
    json_object_set_new(table, "position", json_sprintf(LSN_FORMAT, LSN_ARGUMENTS(position.lsn)));
    json_object_set_new(table, "time", json_time(position.time_us / G_USEC_PER_SEC));
    json_object_set_new(table, "rows", json_integer((json_int_t)found->rows));
    add_discrepancy(table, samples, "missing", found->missing);
    add_discrepancy(table, samples, "extra", found->extra);
    add_discrepancy(table, samples, "changed", found->changed);
    json_object_set_new(table, "samples", samples);
    return table;
}

static void add_vars(json_t *vars, const Pb__Spoke *spoke)
{
    for (size_t i = 0; i < spoke->n_vars; i++) {
        const Pb__Var *var = spoke->vars[i];
        g_autoptr(json_t) values = json_array();
        for (size_t k = 0; k < var->n_values; k++) {
            json_array_append_new(values, var->values[k]->is_null ? json_null() : json_text(var->values[k]->text));
        }
        json_object_set(vars, var->name, var->is_list ? values : json_array_get(values, 0));
    }
}

static VerifyState add_comparison(json_t *spoke, const Pb__Comparison *comparison)
{
    VerifyState worst = VERIFY_EQUAL;

    add_vars(json_object_get(spoke, "vars"), comparison->spoke);
    if (comparison->problem[0] != '\0') {
        json_array_append_new(json_object_get(spoke, "problems"),
                              json_pack("{s:o, s:o}", "source", json_text(comparison->source), "problem",
                                        json_text(comparison->problem)));
        return VERIFY_UNVERIFIED;
    }
    for (size_t i = 0; i < comparison->n_tables; i++) {
        json_array_append_new(json_object_get(spoke, "tables"), json_table(comparison, comparison->tables[i]));
        worst = MAX(worst, state_of(comparison->tables[i]));
    }
    return worst;
}

static int compare_spokes(const void *left, const void *right)
{
    const Pb__Comparison *first = *(const Pb__Comparison *const *)left;
    const Pb__Comparison *second = *(const Pb__Comparison *const *)right;
    const int by_spoke = strcmp(first->spoke->name, second->spoke->name);

    return by_spoke != 0 ? by_spoke : strcmp(first->source, second->source);
}

json_t *verify_as_json(GPtrArray *comparisons, int64_t began)
{
    json_t *spokes = json_array();
    json_t *spoke = NULL;
    VerifyState state = VERIFY_EQUAL;
    bool is_exact = true;

    g_ptr_array_sort(comparisons, compare_spokes);
    for (guint i = 0; i < comparisons->len; i++) {
        const Pb__Comparison *comparison = comparisons->pdata[i];
        if (!json_text_is(spoke, "name", comparison->spoke->name)) {
            spoke = json_pack("{s:o, s:n, s:{}, s:[], s:[]}", "name", json_text(comparison->spoke->name), "state",
                              "vars", "problems", "tables");
            json_array_append_new(spokes, spoke);
            state = VERIFY_EQUAL;
        }
        const VerifyState found = add_comparison(spoke, comparison);
        state = MAX(state, found);
        json_object_set_new(spoke, "state", json_string(STATE_NAMES[state]));
        is_exact = is_exact && state <= VERIFY_REPAIRED;
    }
    return json_pack("{s:s, s:o, s:b, s:o}", "trailhub", TRAILHUB_VERSION, "time", json_time(began), "exact", is_exact,
                     "spokes", spokes);
}

#include "base/text.h"
#include "certs/validity.h"
#include "cli/common/client.h"
#include "cli/common/text_table.h"

#include <stdio.h>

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

/* `began` is in seconds since 1970. */
static json_t *verify_as_json(GPtrArray *comparisons, int64_t began)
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

static void note_problem(GString *notes, const char *spoke, const char *subject, const char *problem)
{
    g_autoptr(GError) printable = NULL;

    error_from_peer(&printable, ERROR_PROBLEM, problem);
    error_prefix(&printable, "spoke %s, %s: ", spoke, subject);
    g_string_append_printf(notes, "%s\n", printable->message);
}

static void note_table(GString *notes, const char *spoke, const json_t *table)
{
    static const char *const kinds[] = {"missing", "extra", "changed"};
    const json_t *samples = json_object_get(table, "samples");
    g_autofree char *columns = json_list_at(samples, "columns");

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const size_t shown = json_array_size(json_object_get(samples, kinds[i]));
        g_autofree char *keys = json_list_at(samples, kinds[i]);
        if (shown > 0) {
            text_append_line(notes, "spoke %s, %s: %s (%s) = %s%s", spoke, json_text_at(table, "table"), kinds[i],
                             columns, keys, (json_int_t)shown < json_int_at(table, kinds[i]) ? ", ..." : "");
        }
    }
    if (json_text_at(table, "problem") != NULL) {
        note_problem(notes, spoke, json_text_at(table, "table"), json_text_at(table, "problem"));
    }
}

/* Tables that are equal share a line. */
static void add_spoke(TextTable *grid, GString *notes, const json_t *spoke)
{
    const char *name = json_text_at(spoke, "name");
    const json_t *tables = json_object_get(spoke, "tables");
    json_int_t rows = 0;
    size_t equal = 0;

    JSON_FOR_EACH (table, tables) {
        if (json_text_is(table, "state", "equal")) {
            equal++;
            rows += json_int_at(table, "rows");
        } else {
            text_table_add(grid, "%s", name);
            text_table_add_members(grid, table, "table", "state", "rows", "missing", "extra", "changed", NULL);
            note_table(notes, name, table);
        }
    }
    JSON_FOR_EACH (problem, json_object_get(spoke, "problems")) {
        g_autofree char *subject = g_strconcat("source ", json_text_at(problem, "source"), NULL);
        text_table_add_texts(grid, name, subject, "unverified", "-", "-", "-", "-", NULL);
        note_problem(notes, name, subject, json_text_at(problem, "problem"));
    }
    if (equal > 0) {
        text_table_add(grid, "%s", name);
        text_table_add(grid, "%zu %stable%s", equal, equal < json_array_size(tables) ? "other " : "",
                       equal == 1 ? "" : "s");
        text_table_add(grid, "equal");
        text_table_add(grid, "%lld", rows);
        text_table_add_texts(grid, "0", "0", "0", NULL);
    }
}

static char *verify_as_text(const json_t *report, bool was_repair)
{
    g_autoptr(TextTable) grid =
        text_table_new("lllrrrr", "SPOKE", "TABLE", "STATE", "ROWS", "MISSING", "EXTRA", "CHANGED", NULL);
    g_autoptr(GString) notes = g_string_new(NULL);
    GString *text = g_string_new(NULL);
    bool can_be_repaired = false;

    JSON_FOR_EACH (spoke, json_object_get(report, "spokes")) {
        add_spoke(grid, notes, spoke);
        can_be_repaired = can_be_repaired || json_text_is(spoke, "state", "different");
    }
    text_table_append_to(grid, text);
    g_string_append_printf(
        text, "%s%s%s", notes->len > 0 ? "\n" : "", notes->str,
        can_be_repaired && !was_repair ? "hint: `trailhub verify --repair` fixes the rows that differ\n" : "");
    return g_string_free(text, FALSE);
}

bool command_verify(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) comparisons = g_ptr_array_new_with_free_func(message_free);
    const int64_t began = validity_now();
    Pb__Verify request = PB__VERIFY__INIT;

    request.names = invocation->arguments;
    request.n_names = invocation->argument_count;
    request.repair = invocation->repair;
    const Exchange exchange = {REQUEST(VERIFY, verify, &request), .timeout_ms = invocation->timeout_ms,
                               .part = PB__FRAME__BODY_COMPARISON, .parts = comparisons};
    if (!client_collect(invocation->config, exchange, error)) {
        return false;
    }

    g_autoptr(json_t) report = verify_as_json(comparisons, began);
    g_autofree char *text = invocation->json ? json_document(report) : verify_as_text(report, invocation->repair);
    (void)fputs(text, stdout);
    return json_true_at(report, "exact");
}

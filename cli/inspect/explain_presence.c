#include "cli/inspect/explain_presence.h"

#include "base/text.h"
#include "cli/common/client.h"
#include "cli/common/text_table.h"
#include "hub/status/status_summary.h"

enum {
    SHOWN_SPOKES = 10,
    ANSWER_MS = 2000, /* for the hub, on top of the spokes' time */
    BEHIND_MS = 500
};

/* In the order in which they are shown. */
typedef enum {
    PRESENCE_UNEXPECTED,
    PRESENCE_UNKNOWN,
    PRESENCE_EXPECTED,
    PRESENCE_KINDS,
} PresenceKind;

static Pb__SoughtValue *sought_value_new(const GivenRow *row, uint32_t column)
{
    const Value *value = &row->sought_values[column];
    Pb__SoughtValue *sought = MESSAGE_NEW(sought_value);

    sought->column = g_strdup(row->table->table->columns[column]->name);
    sought->text = (ProtobufCBinaryData){value->length, g_memdup2(value->text, value->length)};
    sought->is_null = value->kind == VALUE_NULL;
    return sought;
}

static bool ask_hub(const Invocation *invocation, const GivenRow *row, const char *source, GPtrArray *answers,
                    GError **error)
{
    if (invocation->timeout_ms == 0) {
        return error_set(error, ERROR_CONFIG, "--timeout is 0");
    }
    if (row->sought->len == 0) {
        return error_set(error, ERROR_CONFIG, "give the row's key, or the value of a column that the spokes get");
    }
    Pb__RowSearch *search = MESSAGE_NEW(row_search);
    search->source = g_strdup(source);
    search->table = row->table->table->oid;
    search->timeout_ms = (uint64_t)invocation->timeout_ms;
    for (guint i = 0; i < row->sought->len; i++) {
        MESSAGE_APPEND(search, values, sought_value_new(row, g_array_index(row->sought, uint32_t, i)));
    }
    const bool ok = client_collect(invocation->config,
                                   (Exchange){REQUEST(ROW_SEARCH, row_search, search),
                                              .timeout_ms = invocation->timeout_ms + ANSWER_MS,
                                              .part = PB__FRAME__BODY_ROW_PRESENCE, .parts = answers},
                                   error);
    message_free(search);
    return ok;
}

/* `answer` is NULL if the hub gave none for this spoke. */
static json_t *presence_json(const Pb__RowPresence *answer, const GError *failure)
{
    if (answer == NULL) {
        return json_pack("{s:n, s:n, s:o}", "has", "matching_rows", "unknown_because",
                         json_text(failure != NULL ? failure->message : "the hub's configuration does not have it"));
    }
    const bool is_known = answer->problem[0] == '\0';
    return json_pack("{s:o?, s:o?, s:o*, s:s, s:f}", "has", is_known ? json_boolean(answer->rows > 0) : NULL,
                     "matching_rows", is_known ? json_integer((json_int_t)answer->rows) : NULL, "unknown_because",
                     json_optional_text(answer->problem), "state", status_state_name(answer->state), "lag_seconds",
                     status_seconds(answer->lag_us));
}

void presence_add(json_t *report, const Invocation *invocation, const Explanation *explanation, const char *source)
{
    const GivenRow *row = explanation->row;
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GHashTable) by_spoke = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) failure = NULL;
    json_t *columns = json_array();

    ask_hub(invocation, row, source, answers, &failure);
    for (guint i = 0; i < answers->len; i++) {
        g_hash_table_insert(by_spoke, ((Pb__RowPresence *)answers->pdata[i])->spoke, answers->pdata[i]);
    }
    const bool has_asked = failure == NULL || answers->len > 0;
    JSON_FOR_EACH (spoke, has_asked ? json_object_get(report, "spokes") : NULL) {
        json_object_update_new((json_t *)spoke,
                               presence_json(g_hash_table_lookup(by_spoke, json_text_at(spoke, "name")), failure));
    }
    for (guint i = 0; i < row->sought->len; i++) {
        json_array_append_new(columns,
                              json_text(row->table->table->columns[g_array_index(row->sought, uint32_t, i)]->name));
    }
    json_object_set_new(report, "search",
                        json_pack("{s:o, s:b, s:o*, s:o*}", "columns", columns, "by_key", row->is_sought_by_key,
                                  "absent_on_source", row->is_absent ? json_true() : NULL, "problem",
                                  has_asked ? NULL : json_text(failure->message)));
}

static PresenceKind kind_of(const json_t *spoke, const json_t *search)
{
    const bool should_have = json_true_at(spoke, "gets") && !json_true_at(search, "absent_on_source");

    if (json_is_null(json_object_get(spoke, "has"))) {
        return PRESENCE_UNKNOWN;
    }
    /* Without a key, the source may have no row with those values either. */
    const bool is_missing = json_true_at(search, "by_key") && should_have && !json_true_at(spoke, "has");
    return is_missing || (json_true_at(spoke, "has") && !should_have) ? PRESENCE_UNEXPECTED : PRESENCE_EXPECTED;
}

static char *note_of(const json_t *spoke, PresenceKind kind, const json_t *search)
{
    const char *state = json_text_at(spoke, "state");
    const double lag_seconds = json_real_value(json_object_get(spoke, "lag_seconds"));
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();

    if (kind == PRESENCE_UNEXPECTED) {
        g_strv_builder_add(parts, json_true_at(search, "absent_on_source") ? "but the source has no such row"
                                  : json_true_at(spoke, "gets")            ? "but it should get it"
                                                                           : "but it should not get it");
    }
    if (state != NULL && strcmp(state, status_state_name(PB__STATE__STREAMING)) != 0) {
        g_strv_builder_add(parts, state);
    }
    if (lag_seconds * 1000 >= BEHIND_MS) {
        g_autofree char *lag = text_duration(lag_seconds);
        g_autofree char *behind = g_strconcat(lag, " behind", NULL);
        g_strv_builder_add(parts, behind);
    }
    if (kind == PRESENCE_UNKNOWN) {
        g_auto(GStrv) lines = error_split(json_text_at(spoke, "unknown_because"));
        g_strv_builder_add(parts, lines[0]);
    }
    g_auto(GStrv) all = g_strv_builder_end(parts);
    return all[0] != NULL ? g_strjoinv("; ", all) : g_strdup("-");
}

static void add_spoke(TextTable *grid, const json_t *spoke, PresenceKind kind, const json_t *search)
{
    const json_int_t rows = json_int_at(spoke, "matching_rows");
    g_autofree char *note = note_of(spoke, kind, search);

    text_table_add(grid, "%s", json_text_at(spoke, "name"));
    if (kind == PRESENCE_UNKNOWN || rows == 0 || (rows == 1 && json_true_at(search, "by_key"))) {
        text_table_add(grid, "%s", kind == PRESENCE_UNKNOWN ? "unknown" : rows > 0 ? "yes" : "no");
    } else {
        text_table_add(grid, "yes, %lld row%s", rows, rows == 1 ? "" : "s");
    }
    text_table_add(grid, "%s", note);
}

void presence_append_text(GString *text, const json_t *report)
{
    const json_t *search = json_object_get(report, "search");
    size_t count = 0;

    if (json_text_at(search, "problem") != NULL) {
        g_auto(GStrv) lines = error_split(json_text_at(search, "problem"));
        text_append_line(text, "the spokes were not asked whether they have it now: %s", lines[0]);
        return;
    }
    g_autoptr(TextTable) grid = text_table_new("lll", "SPOKE", "HAS IT NOW", "NOTE", NULL);
    for (PresenceKind kind = 0; kind < PRESENCE_KINDS; kind++) {
        JSON_FOR_EACH (spoke, json_object_get(report, "spokes")) {
            if (kind_of(spoke, search) == kind && count++ < SHOWN_SPOKES) {
                add_spoke(grid, spoke, kind, search);
            }
        }
    }
    text_table_append_to(grid, g_string_append_c(text, '\n'));
    if (count > SHOWN_SPOKES) {
        text_append_line(text, "and %zu more that are no more surprising; --json lists them", count - SHOWN_SPOKES);
    }
    if (!json_true_at(search, "by_key")) {
        g_autofree char *columns = json_list_at(search, "columns");
        text_append_line(text, "without a key, each row with the same %s counts", columns);
    }
}

#include "ingest/format/row_images.h"

#include "base/bytes.h"

static const char *const IMAGE_NAMES[] = {"before", "after"};
static const char NOT_A_SCALAR[] = "the feed gives an object or an array as its value" HINT_LEAD
                                   "trailhub does not read Oracle's object types and collections";

RowImages *row_images_new(const ImageRules *rules, TableVersions *tables)
{
    RowImages *row = g_new0(RowImages, 1);

    row->rules = rules;
    row->tables = tables;
    row->converted = g_string_new(NULL);
    return row;
}

void row_images_free(RowImages *row)
{
    g_string_free(row->converted, TRUE);
    g_free(row);
}

int row_images_column(RowImages *row, KnownTable *table, Value member, guint expected, GError **error)
{
    const int index = known_table_find_column(table, member, expected);

    if (index >= 0) {
        return index;
    }
    if (table->has_schema) {
        error_set(error, ERROR_PROBLEM, "the record has a value for %.*s, which its schema of %s.%s does not list",
                  BRIEF_ARGUMENTS(member), table->schema, table->name);
        return -1;
    }
    TableColumn column = row->rules->untyped;
    if (!table_versions_name_column(row->tables, &column, member, member, error) ||
        !known_table_add_column(table, &column, error)) {
        return -1;
    }
    const guint added = table->columns->len - 1;
    row->nodes[IMAGE_BEFORE][added] = row->nodes[IMAGE_AFTER][added] = NULL;
    row->values[IMAGE_BEFORE][added] = row->values[IMAGE_AFTER][added] = (Value){.kind = VALUE_ABSENT};
    row->problems[added] = NULL;
    return (int)added;
}

static bool is_internal(const RowImages *row, const JsonNode *member)
{
    return row->rules->is_internal != NULL && row->rules->is_internal(json_node_name(member));
}

bool row_images_fit(const RowImages *row, const KnownTable *table, const JsonNode *image)
{
    int index = -1;

    for (JSON_CHILDREN(member, image)) {
        index = known_table_find_column(table, json_node_name(member), (guint)(index + 1));
        if (index < 0 && !is_internal(row, member)) {
            return false;
        }
    }
    return true;
}

static bool match_members(RowImages *row, ImageSide side, const JsonNode *image, GError **error)
{
    int index = -1;

    if (image->kind != JSON_NODE_OBJECT) {
        return error_set(error, ERROR_PROBLEM, "the record's change of %s.%s lacks the object \"%s\"",
                         row->table->schema, row->table->name, IMAGE_NAMES[side]);
    }
    for (JSON_CHILDREN(member, image)) {
        if (is_internal(row, member)) {
            continue;
        }
        index = row_images_column(row, row->table, json_node_name(member), (guint)(index + 1), error);
        if (index < 0) {
            return false;
        }
        if (row->nodes[side][index] != NULL) {
            return error_set(error, ERROR_PROBLEM, "the record's \"%s\" has the column %.*s twice", IMAGE_NAMES[side],
                             BRIEF_ARGUMENTS(json_node_name(member)));
        }
        row->nodes[side][index] = member;
    }
    return true;
}

/* `converted` may still move, so a value in it gets only its length for now. */
static Value read_value(RowImages *row, guint index, const JsonNode *node)
{
    const TableColumn *column = known_table_column(row->table, index);
    const size_t start = row->converted->len;

    if (node == NULL || (row->rules->is_placeholder != NULL && row->rules->is_placeholder(node))) {
        return (Value){.kind = VALUE_ABSENT};
    }
    if (node->kind == JSON_NODE_NULL) {
        return (Value){.kind = VALUE_NULL};
    }
    if (column->feed.problem != NULL && !column->is_problem_of_value) {
        return json_node_text(node);
    }
    const char *problem = column->read != NULL ? column->read(column, node, row->converted) : NULL;
    if (problem == NULL && row->converted->len > start) {
        return (Value){NULL, (uint32_t)(row->converted->len - start), VALUE_TEXT};
    }
    if (problem != NULL || !json_node_is_scalar(node)) {
        g_string_truncate(row->converted, start);
        row->problems[index] = problem != NULL ? problem : NOT_A_SCALAR;
    }
    return json_node_text(node);
}

bool row_images_read(RowImages *row, KnownTable *table, FeedEventKind kind, const JsonNode *before,
                     const JsonNode *after, GError **error)
{
    row->table = table;
    row->has_image[IMAGE_BEFORE] = kind == FEED_UPDATE || kind == FEED_DELETE;
    row->has_image[IMAGE_AFTER] = kind == FEED_UPDATE || kind == FEED_INSERT || kind == FEED_SNAPSHOT_ROW;
    for (guint i = 0; i < table->columns->len; i++) {
        row->nodes[IMAGE_BEFORE][i] = row->nodes[IMAGE_AFTER][i] = NULL;
        row->problems[i] = NULL;
    }
    const bool reads_before = kind == FEED_DELETE || (kind == FEED_UPDATE && json_node_is_set(before));
    /* An update's new image is the fuller one, so it gives new columns their order. */
    if ((row->has_image[IMAGE_AFTER] && !match_members(row, IMAGE_AFTER, after, error)) ||
        (reads_before && !match_members(row, IMAGE_BEFORE, before, error))) {
        return false;
    }
    bytes_reset(&row->converted);
    for (guint i = 0; i < table->columns->len; i++) {
        for (ImageSide side = 0; side < IMAGE_COUNT; side++) {
            row->values[side][i] = read_value(row, i, row->nodes[side][i]);
        }
    }
    return true;
}

/* A NULL does not end a problem, or each pattern of NULLs would make another version. */
static void update_problem(RowImages *row, guint index)
{
    TableColumn *column = known_table_column(row->table, index);
    const char *problem = row->problems[index];
    const bool has_value =
        row->values[IMAGE_BEFORE][index].kind == VALUE_TEXT || row->values[IMAGE_AFTER][index].kind == VALUE_TEXT;

    if ((column->feed.problem == NULL || column->is_problem_of_value) && (problem != NULL || has_value) &&
        column->feed.problem != problem) {
        column->feed.problem = (char *)problem;
        column->is_problem_of_value = problem != NULL;
        row->table->version = NULL;
    }
}

bool row_images_finish(RowImages *row, FeedEvent *event, GError **error)
{
    const char *converted = row->converted->str;

    for (guint i = 0; i < row->table->columns->len; i++) {
        update_problem(row, i);
        for (ImageSide side = 0; side < IMAGE_COUNT; side++) {
            Value *value = &row->values[side][i];
            if (value->kind == VALUE_TEXT && value->text == NULL) {
                value->text = converted;
                converted += value->length;
            }
            if (known_table_column(row->table, i)->feed.problem != NULL) {
                value->length = 0;
            }
        }
    }
    event->before = row->has_image[IMAGE_BEFORE] ? row->values[IMAGE_BEFORE] : NULL;
    event->after = row->has_image[IMAGE_AFTER] ? row->values[IMAGE_AFTER] : NULL;
    event->table = table_versions_current(row->tables, row->table, error);
    return event->table != NULL;
}

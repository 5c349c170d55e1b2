#include "ingest/format/goldengate_connect.h"

#include "ingest/format/connect_schema.h"

#include <float.h>

#define HANDLER_HINT(setting) HINT_LEAD "set gg.handler.NAME." setting " in the handler" THEN_WRITE_AGAIN
#define STRINGS_HINT HANDLER_HINT("treatAllColumnsAsStrings=true")

static const char FLAG_SUFFIX[] = "_isMissing";
static const char ROUNDED_NUMBER[] = "its value may have been rounded to a 64-bit float" STRINGS_HINT;
static const char INEXACT_TYPE[] = "the Kafka Connect handler gives it a type that is not exact" STRINGS_HINT;
static const char AMBIGUOUS_NULL[] =
    "its null may also mean that the update did not log it" HANDLER_HINT("includeIsMissingFields=true");

bool goldengate_connect_is_flag(Value member)
{
    const size_t length = strlen(FLAG_SUFFIX);

    return member.length > length && memcmp(member.text + member.length - length, FLAG_SUFFIX, length) == 0;
}

/* A number of few digits comes back from a float as it was. */
static const char *read_double(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node,
                               GString *text G_GNUC_UNUSED)
{
    const Value value = json_node_text(node);
    int digits = 0;

    for (uint32_t i = 0; i < value.length && g_ascii_tolower(value.text[i]) != 'e'; i++) {
        digits += g_ascii_isdigit(value.text[i]) && (digits > 0 || value.text[i] != '0');
    }
    return digits > DBL_DIG ? ROUNDED_NUMBER : NULL;
}

/* The handler's plain types are not Oracle's: a time is a string, and most numbers are floats. */
GArray *goldengate_connect_schema(void *tables, const JsonNode *schema, GError **error)
{
    GArray *columns = connect_schema_read(tables, schema, error);

    for (guint i = columns != NULL ? columns->len : 0; i-- > 0;) {
        TableColumn *column = &g_array_index(columns, TableColumn, i);
        if (goldengate_connect_is_flag(column->member)) {
            g_array_remove_index(columns, i);
        } else if (column->feed.problem != NULL) {
            column->feed.problem = (char *)INEXACT_TYPE;
        } else if (column->read == NULL) {
            column->read = column->feed.type == FEED_DOUBLE ? read_double : NULL;
            column->feed = (FeedColumn){.name = column->feed.name};
        }
    }
    return columns;
}

/* Returns whether the image has flags. */
static bool apply_flags(RowImages *row, ImageSide side, const JsonNode *image)
{
    bool has_flags = false;

    for (JSON_CHILDREN(member, image)) {
        Value name = json_node_name(member);
        if (!goldengate_connect_is_flag(name)) {
            continue;
        }
        has_flags = true;
        name.length -= (uint32_t)strlen(FLAG_SUFFIX);
        const int index = json_node_is(member, "true") ? known_table_find_column(row->table, name, 0) : -1;
        if (index >= 0 && row->values[side][index].kind == VALUE_NULL) {
            row->values[side][index].kind = VALUE_ABSENT;
        }
    }
    return has_flags;
}

void goldengate_connect_find_missing(RowImages *row, const JsonNode *before, const JsonNode *after)
{
    const bool has_fields = row->table->declared != NULL && row->table->declared->len > 0;

    apply_flags(row, IMAGE_BEFORE, before);
    /* An old image has the same false null, and so contradicts the copy. */
    if (apply_flags(row, IMAGE_AFTER, after) || json_node_is_set(before) || !has_fields) {
        return;
    }
    for (guint i = 0; i < row->table->columns->len; i++) {
        if (row->values[IMAGE_AFTER][i].kind == VALUE_NULL) {
            row->problems[i] = AMBIGUOUS_NULL;
        }
    }
}

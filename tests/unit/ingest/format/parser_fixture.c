#include "tests/unit/ingest/format/parser_fixture.h"

#include "base/text.h"

static struct {
    FeedParser *parser;
    GString *text;
    GArray *events;
    GStringChunk *copies;
    const FeedTable *table;
} fixture;

void parser_fixture_open(Pb__FeedFormat format)
{
    parser_fixture_close();
    fixture.parser = feed_parser_new(format);
    fixture.text = g_string_new(NULL);
    fixture.events = g_array_new(FALSE, FALSE, sizeof(FeedEvent));
    fixture.copies = g_string_chunk_new(100);
}

void parser_fixture_close(void)
{
    if (fixture.parser != NULL) {
        g_clear_pointer(&fixture.parser, feed_parser_free);
        g_string_free(fixture.text, TRUE);
        g_array_unref(fixture.events);
        g_string_chunk_free(fixture.copies);
    }
}

FeedParser *parser_fixture_parser(void)
{
    return fixture.parser;
}

static void describe_image(const FeedTable *table, const Value *image)
{
    const char *separator = "";

    g_string_append(fixture.text, " (");
    for (size_t i = 0; i < table->column_count; i++) {
        if (image[i].kind == VALUE_ABSENT) {
            continue;
        }
        g_autofree char *text = text_printable(image[i].length > 0 ? image[i].text : "", image[i].length);
        const bool is_problem = table->columns[i].problem != NULL && image[i].length == 0;
        g_string_append_printf(fixture.text, "%s%s=%s", separator, table->columns[i].name,
                               image[i].kind == VALUE_NULL ? "NULL"
                               : is_problem                ? "!"
                                                           : text);
        separator = " ";
    }
    g_string_append_c(fixture.text, ')');
}

static Value copy(Value value)
{
    value.text = g_string_chunk_insert_len(fixture.copies, value.length > 0 ? value.text : "", value.length);
    return value;
}

static bool describe_event(void *context G_GNUC_UNUSED, const FeedEvent *event, GError **error G_GNUC_UNUSED)
{
    static const char *const KINDS[] = {"begin", "end", "insert", "update", "delete", "truncate", "snapshot", "ddl"};
    FeedEvent kept = *event;

    g_string_append_printf(fixture.text, "%s%s", fixture.text->len > 0 ? "; " : "", KINDS[event->kind]);
    if (event->table != NULL) {
        cr_assert_eq(feed_parser_table(fixture.parser, event->table->id), event->table);
        g_string_append_printf(fixture.text, " %s.%s", event->table->schema, event->table->name);
        fixture.table = event->table;
        if (event->before != NULL) {
            describe_image(event->table, event->before);
        }
        if (event->after != NULL) {
            describe_image(event->table, event->after);
        }
    }
    kept.before = kept.after = NULL;
    kept.transaction = copy(event->transaction);
    kept.row_id = copy(event->row_id);
    kept.statement = copy(event->statement);
    g_array_append_val(fixture.events, kept);
    return true;
}

/* Without a terminator, so that a sanitizer sees a read past the end. */
static GBytes *to_json(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');

    return g_bytes_new(json, strlen(json));
}

const char *parse_with_key(const char *key, const char *record)
{
    g_autoptr(GBytes) key_json = to_json(key);
    g_autoptr(GBytes) json = to_json(record);
    g_autoptr(GError) error = NULL;

    g_string_truncate(fixture.text, 0);
    g_array_set_size(fixture.events, 0);
    if (!feed_parser_read(fixture.parser, cursor_over_bytes(json), cursor_over_bytes(key_json), describe_event, NULL,
                          &error)) {
        cr_assert(error_is(error, ERROR_PROBLEM));
        g_string_append_printf(fixture.text, "%serror: %s", fixture.text->len > 0 ? "; " : "", error->message);
    }
    return fixture.text->str;
}

const char *parse(const char *format, ...)
{
    FORMAT_ARGUMENTS(record, g_strdup_vprintf);

    return parse_with_key("", record);
}

const FeedEvent *parsed_event(guint index)
{
    cr_assert_lt(index, fixture.events->len, "%s", fixture.text->str);
    return &g_array_index(fixture.events, FeedEvent, index);
}

const FeedTable *parsed_table(void)
{
    cr_assert_not_null(fixture.table, "%s", fixture.text->str);
    return fixture.table;
}

const char *parsed_columns(void)
{
    static const char *const TYPES[] = {"untyped", "integer", "decimal", "float",     "double",      "boolean",
                                        "string",  "char",    "binary",  "timestamp", "timestamptz", "interval"};
    const FeedTable *table = parsed_table();
    GString *text = g_string_truncate(fixture.text, 0);

    for (size_t i = 0; i < table->column_count; i++) {
        const FeedColumn *column = &table->columns[i];
        g_string_append_printf(text, "%s%s %s", i > 0 ? ", " : "", column->name, TYPES[column->type]);
        if (column->precision != 0 && column->type == FEED_DECIMAL) {
            g_string_append_printf(text, "(%d,%d)", column->precision, column->scale);
        } else if (column->precision != 0) {
            g_string_append_printf(text, "(%d)", column->precision);
        }
        g_string_append(text, column->is_not_null ? " not null" : "");
        g_string_append(text, column->has_default ? " default" : "");
        for (size_t k = 0; k < table->key_count; k++) {
            g_string_append(text, table->key[k] == i ? " key" : "");
        }
    }
    return text->str;
}

const char *parsed_problem(const char *column)
{
    const FeedTable *table = parsed_table();

    for (size_t i = 0; i < table->column_count; i++) {
        if (strcmp(table->columns[i].name, column) == 0) {
            return table->columns[i].problem != NULL ? table->columns[i].problem : "";
        }
    }
    cr_assert_fail("no column %s", column);
    return "";
}

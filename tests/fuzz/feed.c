#include "tests/fuzz/feed.h"

#include "ingest/format/feed_parser.h"

void feed_add_seeds(GPtrArray *seeds, const char *const *records)
{
    for (; *records != NULL; records++) {
        GString *seed = g_string_new(NULL);
        g_string_printf(seed, "%s\n%s", *records, *records);
        g_strdelimit(seed->str, "'", '"');
        g_ptr_array_add(seeds, seed);
    }
}

/* It may have NULs. */
static void check_text(Value value)
{
    const char *end = NULL;

    while (value.length > 0 && !g_utf8_validate_len(value.text, value.length, &end)) {
        g_assert_cmpint(*end, ==, '\0');
        value.length -= (uint32_t)(end + 1 - value.text);
        value.text = end + 1;
    }
}

static void check_image(const FeedTable *table, const Value *image, bool is_expected)
{
    g_assert_true((image != NULL) == is_expected);
    for (size_t i = 0; image != NULL && i < table->column_count; i++) {
        g_assert_true(image[i].kind == VALUE_TEXT ? image[i].text != NULL : image[i].length == 0);
        g_assert_true(table->columns[i].problem == NULL || image[i].length == 0);
        check_text(image[i]);
    }
}

static bool check_event(void *parser, const FeedEvent *event, GError **error G_GNUC_UNUSED)
{
    const FeedEventKind kind = event->kind;
    const FeedTable *table = event->table;

    check_text(event->transaction);
    check_text(event->row_id);
    check_text(event->statement);
    if (table == NULL) {
        g_assert_true(kind == FEED_BEGIN || kind == FEED_END || kind == FEED_DDL);
        return true;
    }
    g_assert_true(feed_parser_table(parser, table->id) == table);
    for (size_t i = 0; i < table->key_count; i++) {
        g_assert_cmpuint(table->key[i], <, table->column_count);
    }
    check_image(table, event->before, kind == FEED_UPDATE || kind == FEED_DELETE);
    check_image(table, event->after, kind == FEED_UPDATE || kind == FEED_INSERT || kind == FEED_SNAPSHOT_ROW);
    return true;
}

/* A copy, so that the sanitizer sees a read past its end, or after its record. */
static GBytes *take_until(Cursor *input, char separator)
{
    const uint8_t *end = memchr(input->at, separator, cursor_left(input));
    const Cursor part = cursor_take(input, end != NULL ? (size_t)(end - input->at) : cursor_left(input));

    cursor_take(input, end != NULL);
    return g_bytes_new(part.at, cursor_left(&part));
}

void feed_fuzz(Pb__FeedFormat format, Cursor input)
{
    g_autoptr(FeedParser) parser = feed_parser_new(format);

    while (cursor_left(&input) > 0) {
        g_autoptr(GBytes) line = take_until(&input, '\n');
        Cursor key = cursor_over_bytes(line);
        g_autoptr(GBytes) value = take_until(&key, '\t');
        g_autoptr(GError) error = NULL;
        const bool is_read = feed_parser_read(parser, cursor_over_bytes(value), key, check_event, parser, &error);
        g_assert_true(is_read ? error == NULL : error_is(error, ERROR_PROBLEM));
    }
}

#include "tests/unit/ingest/read/fake_feed.h"

#include "base/files.h"
#include "ingest/read/history.h"

#include <criterion/criterion.h>
#include <inttypes.h>

FakeFeed fake;

typedef struct {
    Transport base;
    uint32_t next[FAKE_STREAMS];
    uint32_t read_to[FAKE_STREAMS];
    uint32_t end[FAKE_STREAMS];
    unsigned stream;
    FeedRecord record;
} FakeTransport;

static bool next(Transport *transport, int64_t timeout_ms G_GNUC_UNUSED, const FeedRecord **record,
                 GError **error G_GNUC_UNUSED)
{
    static const char *const NAMES[FAKE_STREAMS] = {"a", "b", "c", "d"};
    FakeTransport *self = (FakeTransport *)transport;
    unsigned first = 0;

    *record = NULL;
    if (fake.shuffle != NULL) {
        if (g_rand_int_range(fake.shuffle, 0, 100) < fake.pause_percent) {
            return true;
        }
        first = g_rand_int_range(fake.shuffle, 0, 3) == 0 ? g_rand_int(fake.shuffle) % FAKE_STREAMS : self->stream;
    }
    for (unsigned i = 0; i < FAKE_STREAMS && *record == NULL; i++) {
        const unsigned stream = (first + i) % FAKE_STREAMS;
        if (self->next[stream] < fake.streams[stream]->len) {
            const uint32_t offset = self->next[stream]++;
            const char *text = fake.streams[stream]->pdata[offset];
            self->stream = stream;
            self->record = (FeedRecord){cursor_over(text, strlen(text)),
                                        cursor_over(NULL, 0),
                                        {NAMES[stream], "line", offset + 1},
                                        offset < self->read_to[stream]};
            *record = &self->record;
        }
    }
    return true;
}

static GBytes *position(Transport *transport)
{
    const FakeTransport *self = (FakeTransport *)transport;

    return g_bytes_new(self->next, sizeof self->next);
}

static GBytes *read_to(Transport *transport)
{
    FakeTransport *self = (FakeTransport *)transport;
    uint32_t later[FAKE_STREAMS];

    for (unsigned i = 0; i < FAKE_STREAMS; i++) {
        later[i] = MAX(self->read_to[i], self->next[i]);
    }
    return g_bytes_new(later, sizeof later);
}

static void unread(Transport *transport)
{
    FakeTransport *self = (FakeTransport *)transport;

    self->next[self->stream]--;
}

static void read_offsets(uint32_t *offsets, GBytes *bytes)
{
    if (bytes != NULL) {
        memcpy(offsets, g_bytes_get_data(bytes, NULL), FAKE_STREAMS * sizeof *offsets);
    }
}

static bool release(Transport *transport G_GNUC_UNUSED, GBytes *start, GError **error G_GNUC_UNUSED)
{
    read_offsets(fake.released, start);
    return true;
}

static bool find_end(Transport *transport, GError **error G_GNUC_UNUSED)
{
    for (unsigned i = 0; i < FAKE_STREAMS; i++) {
        ((FakeTransport *)transport)->end[i] = fake.streams[i]->len;
    }
    return true;
}

static bool has_reached_end(Transport *transport)
{
    const FakeTransport *self = (FakeTransport *)transport;

    for (unsigned i = 0; i < FAKE_STREAMS; i++) {
        if (self->next[i] < self->end[i]) {
            return false;
        }
    }
    return true;
}

static void close_transport(Transport *transport)
{
    g_free(transport);
}

static Transport *open_transport(const TransportOptions *options, GError **error G_GNUC_UNUSED)
{
    FakeTransport *self = g_new0(FakeTransport, 1);

    self->base = (Transport){.next = next,
                             .position = position,
                             .read_to = read_to,
                             .unread = unread,
                             .release = release,
                             .find_end = find_end,
                             .has_reached_end = has_reached_end,
                             .close = close_transport};
    read_offsets(self->next, options->start);
    read_offsets(self->read_to, options->read_to);
    return &self->base;
}

void fake_set_up(Pb__FeedFormat format)
{
    fake = (FakeFeed){.config = {.format = format, .directory = "feed"},
                      .limits = {1000, 1 << 20, 0, open_transport},
                      .directory = g_dir_make_tmp("trailhub-feed-XXXXXX", NULL),
                      .given = g_string_new(NULL),
                      .history = g_byte_array_new()};
    for (unsigned i = 0; i < FAKE_STREAMS; i++) {
        fake.streams[i] = g_ptr_array_new_with_free_func(g_free);
    }
}

void fake_use_kafka(void)
{
    fake.config.directory = NULL;
    fake.config.kafka = g_new0(ConfigKafka, 1);
    fake.config.kafka->brokers = "kafka";
    fake.config.kafka->topics = g_ptr_array_new();
}

void fake_tear_down(void)
{
    fake_crash();
    for (unsigned i = 0; i < FAKE_STREAMS; i++) {
        g_ptr_array_unref(fake.streams[i]);
    }
    if (fake.config.kafka != NULL) {
        g_ptr_array_unref(fake.config.kafka->topics);
        g_free(fake.config.kafka);
    }
    cr_assert(directory_remove(fake.directory, NULL));
    g_free(fake.directory);
    g_clear_pointer(&fake.shuffle, g_rand_free);
    g_string_free(fake.given, TRUE);
    g_bytes_unref(fake.position);
    g_byte_array_unref(fake.history);
}

void fake_add(unsigned stream, char *record)
{
    g_ptr_array_add(fake.streams[stream], record);
}

/* `"name":"value",`, or nothing for NULL. */
static void add_member(GString *json, const char *name, const char *value)
{
    if (value != NULL) {
        g_string_append_printf(json, "\"%s\":\"%s\",", name, value);
    }
}

static void add_scn(GString *json, const char *name, uint64_t scn)
{
    g_autofree char *text = scn != 0 ? g_strdup_printf("%" PRIu64, scn) : NULL;

    add_member(json, name, text);
}

char *olr_record(uint64_t c_scn, unsigned c_idx, unsigned xid, uint64_t scn, const char *op, const char *value)
{
    GString *json = g_string_new("{");

    if (scn != 0) {
        g_string_append_printf(json, "\"scn\":%" PRIu64 ",\"tm\":1772847880000000000,", scn);
    }
    g_string_append_printf(json, "\"c_scn\":%" PRIu64 ",\"c_idx\":%u,\"xid\":\"1.2.%u\",\"payload\":[{\"op\":\"%s\"",
                           c_scn, c_idx, xid, op);
    if (value != NULL) {
        g_string_append_printf(json, ",\"schema\":{\"owner\":\"S\",\"table\":\"T\"},\"after\":{\"V\":\"%s\"}", value);
    }
    return g_string_free(g_string_append(json, "}]}"), FALSE);
}

char *goldengate_record(uint64_t pos, const char *txid, uint64_t csn, const char *txind, const char *value)
{
    GString *json = g_string_new("{\"table\":\"S.T\",\"op_type\":\"I\",\"tokens\":{");

    add_member(json, "txid", txid);
    add_scn(json, "csn", csn);
    g_string_append_printf(json, "\"txind\":\"%s\"},\"pos\":\"%020" PRIu64 "\",\"after\":{\"V\":\"%s\"}}", txind, pos,
                           value);
    return g_string_free(json, FALSE);
}

static GString *debezium_envelope(const char *op, const char *value, const char *scn_name, uint64_t scn)
{
    GString *json = g_string_new(NULL);

    g_string_printf(json, "{\"op\":\"%s\",\"after\":{\"V\":\"%s\"},\"source\":{", op, value);
    add_scn(json, scn_name, scn);
    return g_string_append(json, "\"connector\":\"oracle\",\"schema\":\"S\",\"table\":\"T\"}");
}

char *debezium_change(unsigned id, uint64_t commit_scn, unsigned order, const char *value)
{
    GString *json = debezium_envelope("c", value, "commit_scn", commit_scn);

    g_string_append_printf(json, ",\"transaction\":{\"id\":\"x%u\",\"total_order\":%u}}", id, order);
    return g_string_free(json, FALSE);
}

char *debezium_row(uint64_t scn, const char *value)
{
    return g_string_free(g_string_append(debezium_envelope("r", value, "scn", scn), "}"), FALSE);
}

char *debezium_ddl(uint64_t scn, const char *statement)
{
    return g_strdup_printf("{\"source\":{\"scn\":\"%" PRIu64 "\",\"schema\":\"S\",\"table\":\"T\"},\"databaseName\":"
                           "\"D\",\"schemaName\":\"S\",\"ddl\":\"%s\",\"tableChanges\":[]}",
                           scn, statement);
}

static char *spell_goldengate(unsigned number, const char *txind, unsigned index)
{
    g_autofree char *value = g_strdup_printf("%u.%u", number, index);
    g_autofree char *txid = g_strdup_printf("1.2.%u", number);

    return goldengate_record((uint64_t)number * 100000 + index, txid, FIRST_SCN + number, txind, value);
}

static char *spell_record(unsigned number, char kind, unsigned index)
{
    g_autofree char *value = g_strdup_printf("%u.%u", number, index);
    const uint64_t scn = FIRST_SCN + number;

    switch (fake.config.format) {
    case PB__FEED_FORMAT__GOLDENGATE:
        return kind == '[' ? spell_goldengate(number, "BEGIN", 1)
                           : spell_goldengate(number,
                                              kind == '.'  ? "MIDDLE"
                                              : index == 1 ? "WHOLE"
                                                           : "END",
                                              index);
    case PB__FEED_FORMAT__DEBEZIUM:
        return kind == '.' ? debezium_change(number, scn, index, value)
                           : g_strdup_printf("{\"status\":\"%s\",\"id\":\"x%u\",\"event_count\":%u}",
                                             kind == '[' ? "BEGIN" : "END", number, index);
    default:
        return kind == '.'   ? olr_record(scn, index + 1, number, scn, "c", value)
               : kind == '[' ? olr_record(scn, 1, number, scn, "begin", NULL)
                             : olr_record(scn, index + 2, number, scn, "commit", NULL);
    }
}

static void spell_whole(unsigned stream, unsigned number, unsigned count)
{
    const unsigned marked = fake.config.format == PB__FEED_FORMAT__GOLDENGATE;

    if (count > 1 || !marked) {
        fake_add(stream, spell_record(number, '[', 0));
    }
    for (unsigned i = 1 + marked; i + marked <= count; i++) {
        fake_add(stream, spell_record(number, '.', i));
    }
    fake_add(stream, spell_record(number, ']', count));
}

void fake_spell_to(unsigned stream, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);

    for (char **word = list; *word != NULL; word++) {
        char *kind = NULL;
        const unsigned number = (unsigned)strtoul(*word, &kind, 10);
        const unsigned index = (unsigned)strtoul(kind + 1, NULL, 10);
        if (*kind == '*') {
            spell_whole(stream, number, index);
        } else {
            fake_add(stream, spell_record(number, *kind, index));
        }
    }
}

void fake_spell(const char *words)
{
    fake_spell_to(0, words);
}

static bool open_reader(void)
{
    const FeedReaderOptions options = {.feed = &fake.config,
                                       .who = "ingest test",
                                       .directory = fake.directory,
                                       .position = fake.position,
                                       .skip_hash = fake.skip_hash};

    if (fake.reader != NULL) {
        return true;
    }
    fake.reader = feed_reader_open_with(&options, &fake.limits, &fake.error);
    return fake.reader != NULL &&
           feed_reader_add_history(fake.reader, cursor_over(fake.history->data, fake.history->len), &fake.error);
}

bool fake_take(void)
{
    const FeedTransaction *transaction = NULL;
    const FeedEvent *event = NULL;
    const char *separator = "";
    FeedPlace place;

    /* The timeout is never waited for. It only keeps a slow machine from ending the call early. */
    if (!open_reader() || !feed_reader_next(fake.reader, 60000, &transaction, &fake.error) || transaction == NULL) {
        return false;
    }
    const bool may_be_repeat = transaction->may_be_repeat;
    while (feed_reader_next_change(fake.reader, &event, &place, &fake.error) && event != NULL) {
        const Value *value = event->kind == FEED_DDL ? &event->statement : &event->after[0];
        g_string_append_printf(fake.given, "%s%.*s", separator, (int)value->length, value->text);
        separator = " ";
    }
    g_string_append(fake.given, may_be_repeat ? "?;" : ";");
    return fake.error == NULL;
}

void fake_commit(void)
{
    const FeedCheckpoint checkpoint = feed_reader_checkpoint(fake.reader);
    const guint kept_bytes = (guint)fake.limits.history_length * HISTORY_ENTRY_BYTES;

    g_bytes_unref(fake.position);
    fake.position = checkpoint.position;
    g_byte_array_append(fake.history, g_bytes_get_data(checkpoint.history, NULL),
                        (guint)checkpoint.history_count * HISTORY_ENTRY_BYTES);
    g_bytes_unref(checkpoint.history);
    if (fake.history->len > kept_bytes) {
        g_byte_array_remove_range(fake.history, 0, fake.history->len - kept_bytes);
    }
    fake.committed_length = fake.given->len;
    cr_assert(feed_reader_release(fake.reader, fake.position, NULL));
}

static void take_all(void)
{
    /* The reader looks for gaps in steps, between which it returns. */
    for (int idle_calls = 0; idle_calls < 4 && fake.error == NULL;) {
        idle_calls = fake_take() ? 0 : idle_calls + 1;
    }
    if (fake.reader != NULL) {
        fake_commit();
    }
}

const char *fake_drain(void)
{
    take_all();
    cr_assert_null(fake.error, "%s", fake.error != NULL ? fake.error->message : "");
    return fake.given->str;
}

void fake_crash(void)
{
    g_clear_pointer(&fake.reader, feed_reader_close);
    g_clear_error(&fake.error);
    g_string_truncate(fake.given, fake.committed_length);
}

bool fake_wait(void)
{
    cr_assert(open_reader() && feed_reader_find_end(fake.reader, NULL));
    fake_drain();
    return feed_reader_has_reached_end(fake.reader);
}

void fake_assert_stops(const char *text)
{
    take_all();
    cr_assert_not_null(fake.error, "gave %s", fake.given->str);
    cr_assert_not_null(strstr(fake.error->message, text), "%s", fake.error->message);
}

void fake_skip(void)
{
    fake.skip_hash = feed_reader_failed_hash(fake.reader);
    cr_assert_neq(fake.skip_hash, 0);
    fake_crash();
}

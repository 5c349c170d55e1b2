#include "ingest/read/feed_reader.h"

#include "base/clock.h"
#include "ingest/format/feed_parser.h"
#include "ingest/read/debezium_ordering.h"
#include "ingest/read/serial_ordering.h"
#include "ingest/read/start_positions.h"
#include "ingest/transport/transport_open.h"
#include "proto/message.h"

#include <xxhash.h>

enum {
    MEMORY_BYTES = 8 << 20,
    PATIENCE_MS = 5000,
    BUSY_MS = 100,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__FeedPosition, message_free)

/* The transport knows one end at a time. A later one serves all who waited for an earlier one. */
typedef struct {
    bool is_sought;
    uint64_t record_count; /* when it was found */
    bool is_for_wait;
    uint64_t wait_record; /* the last record that `wait` covers, once its end has been reached */
    /* What the records up to this one lack is a gap, at an end that is found at `overdue_ms` or later. 0 for none. */
    uint64_t overdue_record;
    int64_t overdue_ms;
    bool is_for_overdue;
} FeedEnd;

struct FeedReader {
    FeedReaderLimits limits;
    TransportOptions transport_options;
    Transport *transport;
    FeedParser *parser;
    OrderingContext context;
    Ordering *ordering;
    StartPositions starts;
    uint64_t end_count; /* of FEED_END events */
    bool is_event_refused;
    FeedEnd end;
    GError *failure; /* it is returned once the transactions before it have been given */
    FeedTransaction transaction;
    FeedEvent event;
    GArray *values;
};

static Pb__FeedPosition *read_position(const FeedReaderOptions *options, GError **error)
{
    if (options->position == NULL) {
        return MESSAGE_NEW(feed_position);
    }
    g_autoptr(Pb__FeedPosition) position =
        message_unpack(&pb__feed_position__descriptor, g_bytes_get_data(options->position, NULL),
                       g_bytes_get_size(options->position), error);

    if (position != NULL && position->format != options->feed->format) {
        const ProtobufCEnumValue *value =
            protobuf_c_enum_descriptor_get_value(&pb__feed_format__descriptor, (int)position->format);
        g_autofree char *name = g_ascii_strdown(value != NULL ? value->name : "unknown", -1);
        error_set(error, ERROR_PROBLEM, "the copy has been following a feed of another format, %s", name);
        error_hint(error,
                   "set feed.format back to %s; or fill a new database as of an SCN, and set dsn and "
                   "feed.after_scn for it",
                   name);
        return NULL;
    }
    return g_steal_pointer(&position);
}

static GBytes *copy_bytes(ProtobufCBinaryData data)
{
    return data.len > 0 ? g_bytes_new(data.data, data.len) : NULL;
}

static ProtobufCBinaryData copy_data(GBytes *bytes)
{
    const size_t length = g_bytes_get_size(bytes);

    return (ProtobufCBinaryData){length, g_memdup2(g_bytes_get_data(bytes, NULL), length)};
}

/* Another partition may take over once the operator has changed the brokers or the topics. */
static Pb__OrderingPartition *read_partition(const ConfigKafka *kafka, const Pb__OrderingPartition *saved)
{
    Pb__OrderingPartition *partition = MESSAGE_NEW(ordering_partition);

    for (guint i = 0; kafka != NULL && i <= kafka->topics->len; i++) {
        const char *text = i < kafka->topics->len ? kafka->topics->pdata[i] : kafka->brokers;
        partition->settings_hash += XXH3_64bits(text, strlen(text));
    }
    if (saved != NULL && saved->settings_hash == partition->settings_hash) {
        message_take_text(&partition->name, g_strdup(saved->name));
    }
    return partition;
}

FeedReader *feed_reader_open(const FeedReaderOptions *options, GError **error)
{
    const FeedReaderLimits usual = {FEED_HISTORY_LENGTH, MEMORY_BYTES, PATIENCE_MS, transport_open};

    return feed_reader_open_with(options, &usual, error);
}

FeedReader *feed_reader_open_with(const FeedReaderOptions *options, const FeedReaderLimits *limits, GError **error)
{
    g_autoptr(Pb__FeedPosition) position = read_position(options, error);

    if (position == NULL) {
        return NULL;
    }
    FeedReader *reader = g_new0(FeedReader, 1);
    const ConfigFeed *feed = options->feed;

    reader->limits = *limits;
    reader->parser = feed_parser_new(feed->format);
    if (position->has_number_strings) {
        feed_parser_expect_number_strings(reader->parser);
    }
    reader->context = (OrderingContext){
        .feed = feed,
        .who = options->who,
        .history = history_new(limits->history_length, position->forgotten),
        .map = spill_map_new(options->directory, limits->memory_bytes),
        .scratch = g_string_new(NULL),
        .partition = read_partition(feed->kafka, position->partition),
        .skip_hash = options->skip_hash,
    };
    reader->ordering = feed->format == PB__FEED_FORMAT__DEBEZIUM ? debezium_ordering_new(&reader->context, position)
                                                                 : serial_ordering_new(&reader->context, position);
    reader->values = g_array_new(FALSE, FALSE, sizeof(Value));
    reader->end.wait_record = NO_RECORD;
    reader->transport_options = (TransportOptions){.feed = feed,
                                                   .who = options->who,
                                                   .directory = options->directory,
                                                   .start = copy_bytes(position->start),
                                                   .read_to = copy_bytes(position->read_to),
                                                   .latch = options->latch,
                                                   .gap = options->gap};
    reader->transport = limits->open_transport(&reader->transport_options, error);
    if (reader->transport == NULL) {
        feed_reader_close(reader);
        return NULL;
    }
    start_positions_init(&reader->starts, reader->transport->position(reader->transport));
    return reader;
}

void feed_reader_close(FeedReader *reader)
{
    if (reader == NULL) {
        return;
    }
    if (reader->transport != NULL) {
        reader->transport->close(reader->transport);
    }
    g_bytes_unref(reader->transport_options.start);
    g_bytes_unref(reader->transport_options.read_to);
    reader->ordering->free(reader->ordering);
    history_free(reader->context.history);
    spill_map_free(reader->context.map);
    g_string_free(reader->context.scratch, TRUE);
    message_free(reader->context.partition);
    feed_parser_free(reader->parser);
    start_positions_clear(&reader->starts);
    g_clear_error(&reader->failure);
    g_array_unref(reader->values);
    g_free(reader);
}

bool feed_reader_add_history(FeedReader *reader, Cursor history, GError **error)
{
    return history_load(reader->context.history, history, error);
}

static bool add_event(void *context, const FeedEvent *event, GError **error)
{
    FeedReader *reader = context;
    g_autoptr(GError) failure = NULL;

    reader->end_count += event->kind == FEED_END;
    const bool is_added = reader->ordering->add(reader->ordering, event, &failure);
    spill_map_trim(reader->context.map);
    reader->is_event_refused =
        !spill_map_check(reader->context.map, error) || (!is_added && !error_pass(error, &failure));
    return !reader->is_event_refused;
}

/* Call with the parser's error. Only a file can be fixed, so the operator may skip any other record. */
static bool skips_malformed(FeedReader *reader, const FeedRecord *record, GError **error)
{
    const Value text = {(const char *)record->value.at, (uint32_t)cursor_left(&record->value), VALUE_TEXT};

    if (reader->is_event_refused) {
        return false;
    }
    if (reader->context.feed->directory != NULL) {
        return error_hint(error,
                          "if the line itself is damaged, correct it in the file; ingest then goes on by itself");
    }
    return ordering_is_skipped(&reader->context, ordering_hash(&text, record->place.number), error) ||
           error_hint(error, "to go on without this record, and lose its changes, use trailhub skip");
}

/* Lends the transport position that it has added. */
static GBytes *add_start(FeedReader *reader)
{
    GBytes *position = reader->transport->position(reader->transport);

    start_positions_add(&reader->starts, (StartPosition){position, reader->context.record, reader->end_count});
    return position;
}

/* After a failure of the map, any record may be needed. */
static uint64_t first_needed(FeedReader *reader)
{
    const uint64_t record = reader->ordering->first_needed(reader->ordering);

    return spill_map_check(reader->context.map, NULL) ? record : 0;
}

static bool read_record(FeedReader *reader, int64_t timeout_ms, bool *has_read, GError **error)
{
    OrderingContext *context = &reader->context;
    const uint64_t needed = first_needed(reader);
    const uint64_t end_count = reader->end_count;
    const FeedRecord *record = NULL;

    if (start_positions_wants(&reader->starts, context->record, needed != NO_RECORD)) {
        add_start(reader);
        start_positions_before(&reader->starts, needed);
    }
    if (!reader->transport->next(reader->transport, timeout_ms, &record, error)) {
        return false;
    }
    *has_read = record != NULL;
    if (record == NULL) {
        return true;
    }
    context->record++;
    context->place = record->place;
    context->was_read = record->was_read;
    if (feed_parser_read(reader->parser, record->value, record->key, add_event, reader, error)) {
        return true;
    }
    error_prefix(error, PLACE_FORMAT ": ", PLACE_ARGUMENTS(context->place));
    if (skips_malformed(reader, record, error)) {
        return true;
    }
    reader->transport->unread(reader->transport);
    context->record--;
    context->is_record_refused = true;
    reader->end_count = end_count;
    return false;
}

static bool find_end(FeedReader *reader, GError **error)
{
    reader->end.is_sought = true;
    reader->end.record_count = reader->context.record;
    return reader->transport->find_end(reader->transport, error);
}

/* Returns whether the end has just been reached. */
static bool note_end(FeedReader *reader)
{
    FeedEnd *end = &reader->end;

    if (!end->is_sought || !reader->transport->has_reached_end(reader->transport)) {
        return false;
    }
    end->is_sought = false;
    if (end->is_for_wait) {
        end->is_for_wait = false;
        end->wait_record = reader->context.record;
    }
    if (reader->ordering->reach_end != NULL) {
        reader->ordering->reach_end(reader->ordering, end->record_count);
    }
    return true;
}

/* Call when no transaction is ready. Records of other partitions may be on their way, so only an end that is found a
 * while later shows that one is missing. Sets `*has_skipped` if a transaction may be ready now. */
static bool watch_for_gap(FeedReader *reader, bool *has_skipped, GError **error)
{
    Ordering *ordering = reader->ordering;
    FeedEnd *end = &reader->end;

    if (ordering->check_overdue == NULL) {
        return true;
    }
    if (end->is_for_overdue) {
        if (end->is_sought) {
            return true;
        }
        const uint64_t record = end->overdue_record;
        end->is_for_overdue = false;
        end->overdue_record = 0;
        return ordering->check_overdue(ordering, record, has_skipped, error);
    }
    const uint64_t needed = first_needed(reader);
    const int64_t now_ms = clock_ms();
    const int64_t patience_ms = reader->limits.patience_ms;
    if (needed > end->overdue_record) {
        /* The extra tenth lets one check cover all the records that come together. */
        end->overdue_ms = now_ms + patience_ms + patience_ms / 10;
    }
    if (needed > end->overdue_record || now_ms + patience_ms < end->overdue_ms) {
        end->overdue_record = needed != NO_RECORD ? reader->context.record : 0;
    }
    end->is_for_overdue = end->overdue_record != 0 && now_ms >= end->overdue_ms;
    return !(end->is_for_overdue || (!end->is_sought && ordering->awaits_end(ordering))) || find_end(reader, error);
}

/* Reads a record, or makes other progress. Returns false if there is none to make, or sets `reader->failure`. */
static bool advance(FeedReader *reader, int64_t timeout_ms)
{
    bool has_advanced = false;

    if (!watch_for_gap(reader, &has_advanced, &reader->failure) || has_advanced || note_end(reader)) {
        return true;
    }
    if (reader->end.overdue_record != 0 && !reader->end.is_for_overdue) {
        timeout_ms = MIN(timeout_ms, clock_until(reader->end.overdue_ms));
    }
    return !read_record(reader, timeout_ms, &has_advanced, &reader->failure) || has_advanced || note_end(reader);
}

bool feed_reader_next(FeedReader *reader, int64_t timeout_ms, const FeedTransaction **transaction, GError **error)
{
    const int64_t start_ms = clock_ms();
    Ordering *ordering = reader->ordering;

    *transaction = NULL;
    ordering_drop_changes(ordering);
    for (;;) {
        /* If the map fails while it is being chosen, reading its changes fails. */
        if (spill_map_check(reader->context.map, NULL) && ordering->next(ordering, &reader->transaction)) {
            *transaction = &reader->transaction;
            return true;
        }
        if (!spill_map_check(reader->context.map, error)) {
            return false;
        }
        if (reader->failure != NULL) {
            return error_copy(error, reader->failure);
        }
        const int64_t spent_ms = clock_ms() - start_ms;
        if (spent_ms > MAX(timeout_ms, BUSY_MS) || !advance(reader, MAX(timeout_ms - spent_ms, 0))) {
            return true;
        }
    }
}

bool feed_reader_next_change(FeedReader *reader, const FeedEvent **event, FeedPlace *place, GError **error)
{
    const Cursor change = reader->ordering->next_change(reader->ordering);

    *event = NULL;
    if (!spill_map_check(reader->context.map, error)) {
        return false;
    }
    if (!change.failed) {
        flat_change_read(change, reader->values, &reader->event, place);
        *event = &reader->event;
    }
    return true;
}

static GBytes *make_position(FeedReader *reader)
{
    g_autoptr(Pb__FeedPosition) position = MESSAGE_NEW(feed_position);
    Ordering *ordering = reader->ordering;

    g_autoptr(GBytes) current = g_bytes_ref(add_start(reader));
    const StartPosition *start = start_positions_before(&reader->starts, first_needed(reader));
    position->format = reader->context.feed->format;
    position->start = copy_data(start->position);
    if (position->format == PB__FEED_FORMAT__DEBEZIUM) {
        g_autoptr(GBytes) read_to = reader->transport->read_to(reader->transport);
        position->read_to = copy_data(read_to);
        reader->context.is_rereading = !g_bytes_equal(read_to, current);
    }
    position->forgotten = message_copy(history_forgotten(reader->context.history));
    position->partition = message_copy(reader->context.partition);
    position->has_number_strings = feed_parser_has_number_strings(reader->parser);
    ordering->save(ordering, start->end_count, position);
    return message_pack(position);
}

FeedCheckpoint feed_reader_checkpoint(FeedReader *reader)
{
    ordering_drop_changes(reader->ordering);
    GBytes *history = history_take_added(reader->context.history);

    return (FeedCheckpoint){make_position(reader), history, g_bytes_get_size(history) / HISTORY_ENTRY_BYTES};
}

bool feed_reader_release(FeedReader *reader, GBytes *position, GError **error)
{
    g_autoptr(Pb__FeedPosition) committed = message_unpack(
        &pb__feed_position__descriptor, g_bytes_get_data(position, NULL), g_bytes_get_size(position), error);

    if (committed == NULL) {
        return false;
    }
    g_autoptr(GBytes) start = g_bytes_new(committed->start.data, committed->start.len);
    return reader->transport->release(reader->transport, start, error);
}

uint64_t feed_reader_failed_hash(const FeedReader *reader)
{
    return reader->context.failed_hash;
}

bool feed_reader_find_end(FeedReader *reader, GError **error)
{
    reader->end.is_for_wait = true;
    reader->end.wait_record = NO_RECORD;
    return find_end(reader, error);
}

bool feed_reader_has_reached_end(FeedReader *reader)
{
    if (reader->failure != NULL) {
        return false;
    }
    note_end(reader);
    return reader->end.wait_record < reader->ordering->first_due(reader->ordering) &&
           spill_map_check(reader->context.map, NULL);
}

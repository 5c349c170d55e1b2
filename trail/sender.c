#include "trail/sender.h"

#include "base/log.h"
#include "base/text.h"
#include "trail/reader.h"

enum {
    PIECE_BYTES = 64 << 10,
    MAX_SUBSCRIPTIONS = 1024,
    MAX_PER_SOURCE = 4, /* each may hold a file open; a receiver needs one for changes and one for a snapshot */
    SUBSCRIBE_MAX_BYTES = 256,
};

/* The part of a subscription that goes to the pool, to be read or closed. */
typedef struct {
    Trail *trail;
    TrailReader *reader;
    size_t length;
    GString *piece; /* set from when the pool gets it until it is sent */
    GError *failure;
    char *damage; /* what the receiver has reported, or NULL */
} Reading;

typedef struct {
    TrailSender *sender;
    Pb__Subscribe *wanted;
    Reading *reading; /* NULL until the trail is found */
    Task *task;       /* while the pool has the reading */
    uint64_t credit_bytes;
} Subscription;

struct TrailSender {
    Loop *loop;
    TaskPool *pool;
    Connection *conn;
    char *who;
    TrailFinder find;
    void *context;
    TrailAcknowledger acknowledge; /* may be NULL */
    GQueue subscriptions;
    Alarm *pump;
};

static void reading_free(void *data)
{
    Reading *reading = data;

    if (reading->damage != NULL) {
        trail_reader_report_damage(reading->reader, reading->damage);
    }
    if (reading->piece != NULL) {
        g_string_free(reading->piece, TRUE);
    }
    trail_reader_free(reading->reader);
    trail_unref(reading->trail);
    g_clear_error(&reading->failure);
    g_free(reading->damage);
    g_free(reading);
}

static void subscription_free(void *data)
{
    Subscription *subscription = data;
    Reading *reading = subscription->reading;

    if (reading != NULL) {
        trail_unwatch(reading->trail, subscription->sender->pump);
        if (subscription->task != NULL) {
            task_abandon(subscription->task, reading_free);
        } else {
            task_pool_destroy(subscription->sender->pool, reading_free, reading);
        }
    }
    message_free(subscription->wanted);
    g_free(subscription);
}

static void acknowledge(const Subscription *subscription, Trail *trail, const Position *position)
{
    const TrailSender *sender = subscription->sender;

    if (sender->acknowledge != NULL && subscription->wanted->snapshot == 0) {
        sender->acknowledge(sender->context, trail, position);
    } else {
        trail_acknowledge(trail, position);
    }
}

static void discard_snapshot(const Subscription *subscription)
{
    if (subscription->reading != NULL && subscription->wanted->snapshot != 0) {
        trail_discard(subscription->reading->trail);
    }
}

static TrailReader *open_reader(const Subscription *subscription, Trail *trail)
{
    const Pb__Subscribe *wanted = subscription->wanted;
    const Position end = trail_readable(trail);
    const Position after = wanted->is_from_end ? end : position_from_message(wanted->after);

    if (wanted->snapshot != 0) {
        return trail_reader_new_at(trail, wanted->offset);
    }
    if (!wanted->is_from_end) {
        acknowledge(subscription, trail, after.epoch == end.epoch ? &after : &(Position){0});
    }
    return trail_reader_new(trail, &after);
}

static bool attach(Subscription *subscription, GError **error)
{
    const TrailSender *sender = subscription->sender;
    Trail *trail = NULL;

    if (!sender->find(sender->context, subscription->wanted, &trail, error)) {
        return false;
    }
    if (trail != NULL) {
        trail_watch(trail, sender->pump);
        subscription->reading =
            g_memdup2(&(Reading){.trail = trail, .reader = open_reader(subscription, trail)}, sizeof(Reading));
    }
    return true;
}

static void read_from_disk(void *data)
{
    Reading *reading = data;

    if (!trail_reader_read(reading->reader, reading->length, reading->piece, &reading->failure)) {
        g_string_truncate(reading->piece, 0);
    }
}

static void on_read(void *context)
{
    Subscription *subscription = context;

    subscription->task = NULL;
    trail_sender_pump(subscription->sender);
}

/* Leaves `piece` empty if there is none for now. */
static bool take_piece(Subscription *subscription, GString *piece, GError **error)
{
    const TrailSender *sender = subscription->sender;
    Reading *reading = subscription->reading;

    if (reading->piece != NULL) {
        g_autoptr(GString) read = g_steal_pointer(&reading->piece);
        if (read->len > 0 || reading->failure != NULL) {
            g_string_append_len(piece, read->str, (gssize)read->len);
            return reading->failure == NULL || error_pass(error, &reading->failure);
        }
    }
    reading->length = MIN(subscription->credit_bytes, PIECE_BYTES);
    if (!trail_reader_read_cached(reading->reader, reading->length, piece)) {
        reading->piece = g_string_new(NULL);
        subscription->task =
            task_start(sender->loop, sender->pool, &(TaskCallbacks){read_from_disk, reading, on_read, subscription});
    }
    return true;
}

static bool send_piece(Subscription *subscription, GString *piece, GError **error)
{
    g_string_truncate(piece, 0);
    if (subscription->reading == NULL && !attach(subscription, error)) {
        return false;
    }
    if (subscription->reading == NULL || subscription->task != NULL || subscription->credit_bytes == 0) {
        return true;
    }
    if (!take_piece(subscription, piece, error)) {
        return false;
    }
    if (piece->len > 0) {
        Pb__Data data = PB__DATA__INIT;
        data.channel = subscription->wanted->channel;
        data.bytes = (ProtobufCBinaryData){piece->len, (uint8_t *)piece->str};
        CONNECTION_SEND(subscription->sender->conn, DATA, data, &data);
        subscription->credit_bytes -= piece->len;
        if (subscription->wanted->snapshot != 0) {
            connection_note_progress(subscription->sender->conn);
        }
    }
    return true;
}

static void cancel_subscription(Subscription *subscription, const GError *cause)
{
    Pb__Cancel gone = PB__CANCEL__INIT;

    gone.is_permanent = !error_is(cause, ERROR_RETRY);
    if (gone.is_permanent) {
        log_error(subscription->sender->who, "cannot send a trail", cause);
    }
    gone.channel = subscription->wanted->channel;
    gone.cause = cause->message;
    CONNECTION_SEND(subscription->sender->conn, GONE, gone, &gone);
    discard_snapshot(subscription);
    subscription_free(subscription);
}

/* The subscriptions take turns, until none has anything to send or the connection is full. */
static void on_pump(void *context)
{
    TrailSender *sender = context;
    g_autoptr(GString) piece = g_string_new(NULL);

    for (guint idle = 0; idle < sender->subscriptions.length && connection_has_room(sender->conn);) {
        Subscription *subscription = g_queue_pop_head(&sender->subscriptions);
        g_autoptr(GError) failure = NULL;
        if (send_piece(subscription, piece, &failure)) {
            g_queue_push_tail(&sender->subscriptions, subscription);
            idle = piece->len > 0 ? 0 : idle + 1;
        } else {
            cancel_subscription(subscription, failure);
        }
    }
}

TrailSender *trail_sender_new(Loop *loop, TaskPool *pool, Connection *conn, const char *who, TrailFinder find,
                              void *context)
{
    TrailSender *sender = g_new(TrailSender, 1);

    *sender = (TrailSender){loop, pool, connection_ref(conn), g_strdup(who), find, .context = context};
    sender->pump = alarm_new(loop, on_pump, sender);
    return sender;
}

void trail_sender_free(TrailSender *sender)
{
    g_queue_clear_full(&sender->subscriptions, subscription_free);
    alarm_free(sender->pump);
    connection_unref(sender->conn);
    g_free(sender->who);
    g_free(sender);
}

void trail_sender_set_acknowledger(TrailSender *sender, TrailAcknowledger acknowledger)
{
    sender->acknowledge = acknowledger;
}

void trail_sender_pump(TrailSender *sender)
{
    alarm_wake(sender->pump);
}

static Subscription *find_channel(const TrailSender *sender, uint32_t channel)
{
    for (const GList *each = sender->subscriptions.head; each != NULL; each = each->next) {
        if (((Subscription *)each->data)->wanted->channel == channel) {
            return each->data;
        }
    }
    return NULL;
}

static bool check_limits(const TrailSender *sender, const Pb__Subscribe *wanted, GError **error)
{
    unsigned same_source = 0;

    if (pb__subscribe__get_packed_size(wanted) > SUBSCRIBE_MAX_BYTES) {
        return error_set(error, ERROR_PROBLEM, "a subscription is over the limit of %d bytes", SUBSCRIBE_MAX_BYTES);
    }
    for (const GList *each = sender->subscriptions.head; each != NULL; each = each->next) {
        same_source += strcmp(((const Subscription *)each->data)->wanted->source, wanted->source) == 0;
    }
    return (sender->subscriptions.length < MAX_SUBSCRIPTIONS && same_source < MAX_PER_SOURCE) ||
           error_set(error, ERROR_PROBLEM, "a connection may have at most %d subscriptions, and %d to one source",
                     MAX_SUBSCRIPTIONS, MAX_PER_SOURCE);
}

static bool subscribe(TrailSender *sender, const Pb__Subscribe *wanted, GError **error)
{
    if (!check_limits(sender, wanted, error)) {
        return false;
    }
    Subscription *subscription = g_new(Subscription, 1);
    *subscription =
        (Subscription){.sender = sender, .wanted = message_copy(wanted), .credit_bytes = wanted->credit_bytes};
    g_queue_push_tail(&sender->subscriptions, subscription);
    trail_sender_pump(sender);
    return true;
}

static void take_credit(TrailSender *sender, const Pb__Credit *credit)
{
    Subscription *subscription = find_channel(sender, credit->channel);

    if (subscription == NULL || subscription->reading == NULL) {
        return;
    }
    const Position acknowledged = position_from_message(credit->acknowledged);
    if (acknowledged.sequence > 0) {
        acknowledge(subscription, subscription->reading->trail, &acknowledged);
    }
    if (credit->taken_bytes > 0) {
        trail_acknowledge_bytes(subscription->reading->trail, credit->taken_bytes);
    }
    if (subscription->credit_bytes == 0) {
        trail_sender_pump(sender);
    }
    subscription->credit_bytes += credit->bytes;
}

static void unsubscribe(TrailSender *sender, const Pb__Cancel *cancel)
{
    Subscription *subscription = find_channel(sender, cancel->channel);

    if (subscription == NULL) {
        return;
    }
    if (cancel->is_permanent && subscription->reading != NULL) {
        subscription->reading->damage = text_abridged(cancel->cause);
    }
    if (cancel->is_permanent || !cancel->keeps) {
        discard_snapshot(subscription);
    }
    g_queue_remove(&sender->subscriptions, subscription);
    subscription_free(subscription);
}

bool trail_sender_take(TrailSender *sender, const Pb__Frame *frame, GError **error)
{
    switch (frame->body_case) {
    case PB__FRAME__BODY_SUBSCRIBE:
        return subscribe(sender, frame->subscribe, error);
    case PB__FRAME__BODY_CREDIT:
        take_credit(sender, frame->credit);
        return true;
    case PB__FRAME__BODY_UNSUBSCRIBE:
        unsubscribe(sender, frame->unsubscribe);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

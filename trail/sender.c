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

typedef struct {
    TrailSender *sender;
    Pb__Subscribe *wanted;
    Trail *trail; /* NULL until it is found */
    TrailReader *reader;
    uint64_t credit_bytes;
} Subscription;

struct TrailSender {
    Link *link;
    char *who;
    TrailFinder find;
    void *context;
    GQueue subscriptions;
    Alarm *pump;
};

static void subscription_free(void *data)
{
    Subscription *subscription = data;

    if (subscription->trail != NULL) {
        trail_unwatch(subscription->trail, subscription);
        if (subscription->wanted->snapshot != 0) {
            trail_discard(subscription->trail);
        }
        trail_reader_free(subscription->reader);
        trail_unref(subscription->trail);
    }
    message_free(subscription->wanted);
    g_free(subscription);
}

static void on_trail_moved(void *context)
{
    const Subscription *subscription = context;
    trail_sender_pump(subscription->sender);
}

static bool attach(Subscription *subscription, GError **error)
{
    const TrailSender *sender = subscription->sender;
    const Position after = position_from_message(subscription->wanted->after);

    if (!sender->find(sender->context, subscription->wanted, &subscription->trail, error)) {
        return false;
    }
    if (subscription->trail != NULL) {
        trail_watch(subscription->trail, on_trail_moved, subscription);
        trail_acknowledge(subscription->trail,
                          after.epoch == trail_readable(subscription->trail).epoch ? &after : &(Position){0});
        subscription->reader = trail_reader_new(subscription->trail, &after);
    }
    return true;
}

static bool send_piece(Subscription *subscription, GString *piece, GError **error)
{
    g_string_truncate(piece, 0);
    if (subscription->trail == NULL && !attach(subscription, error)) {
        return false;
    }
    if (subscription->trail == NULL || subscription->credit_bytes == 0) {
        return true;
    }
    if (!trail_reader_read(subscription->reader, MIN(subscription->credit_bytes, PIECE_BYTES), piece, error)) {
        return false;
    }
    if (piece->len > 0) {
        Pb__Data data = PB__DATA__INIT;
        data.channel = subscription->wanted->channel;
        data.bytes = (ProtobufCBinaryData){piece->len, (uint8_t *)piece->str};
        LINK_SEND(subscription->sender->link, DATA, data, &data);
        subscription->credit_bytes -= piece->len;
    }
    return true;
}

static void give_up(Subscription *subscription, const GError *cause)
{
    Pb__Cancel gone = PB__CANCEL__INIT;

    gone.lasting = !error_is(cause, ERROR_RETRY);
    if (gone.lasting) {
        log_error(subscription->sender->who, "cannot send a trail", cause);
    }
    gone.channel = subscription->wanted->channel;
    gone.cause = cause->message;
    LINK_SEND(subscription->sender->link, GONE, gone, &gone);
    subscription_free(subscription);
}

/* The subscriptions take turns, until none has anything to send or the link is full. */
static void on_pump(void *context)
{
    TrailSender *sender = context;
    g_autoptr(GString) piece = g_string_new(NULL);

    for (guint idle = 0; idle < sender->subscriptions.length && link_has_room(sender->link);) {
        Subscription *subscription = g_queue_pop_head(&sender->subscriptions);
        g_autoptr(GError) failure = NULL;
        if (send_piece(subscription, piece, &failure)) {
            g_queue_push_tail(&sender->subscriptions, subscription);
            idle = piece->len > 0 ? 0 : idle + 1;
        } else {
            give_up(subscription, failure);
        }
    }
}

TrailSender *trail_sender_new(Loop *loop, Link *link, const char *who, TrailFinder find, void *context)
{
    TrailSender *sender = g_new(TrailSender, 1);

    *sender = (TrailSender){.link = link_ref(link), .who = g_strdup(who), .find = find, .context = context};
    sender->pump = alarm_new(loop, on_pump, sender);
    return sender;
}

void trail_sender_free(TrailSender *sender)
{
    g_queue_clear_full(&sender->subscriptions, subscription_free);
    alarm_free(sender->pump);
    link_unref(sender->link);
    g_free(sender->who);
    g_free(sender);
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
    unsigned alike = 0;

    if (pb__subscribe__get_packed_size(wanted) > SUBSCRIBE_MAX_BYTES) {
        return error_set(error, ERROR_PROBLEM, "a subscription is over the limit of %d bytes", SUBSCRIBE_MAX_BYTES);
    }
    for (const GList *each = sender->subscriptions.head; each != NULL; each = each->next) {
        alike += strcmp(((const Subscription *)each->data)->wanted->source, wanted->source) == 0;
    }
    return (sender->subscriptions.length < MAX_SUBSCRIPTIONS && alike < MAX_PER_SOURCE) ||
           error_set(error, ERROR_PROBLEM, "a link may have at most %d subscriptions, and %d to one source",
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

    if (subscription == NULL || subscription->trail == NULL) {
        return;
    }
    const Position acknowledged = position_from_message(credit->acknowledged);
    if (acknowledged.sequence > 0) {
        trail_acknowledge(subscription->trail, &acknowledged);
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
    if (cancel->lasting && subscription->reader != NULL) {
        g_autofree char *cause = text_abridged(cancel->cause);
        trail_reader_blame(subscription->reader, cause);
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
        return link_unexpected(frame, error);
    }
}

#include "net/channels.h"

typedef struct {
    Latch *latch;
    GQueue pieces;
    size_t room_bytes;
    GError *end_cause;
} Channel;

struct Channels {
    GMutex lock;
    GHashTable *open;
    uint32_t last_number;
    bool ended;
};

static void channel_free(void *data)
{
    Channel *channel = data;

    g_queue_clear_full(&channel->pieces, (GDestroyNotify)g_bytes_unref);
    g_clear_error(&channel->end_cause);
    g_free(channel);
}

static Channel *find(Channels *channels, uint32_t number)
{
    return g_hash_table_lookup(channels->open, GUINT_TO_POINTER(number));
}

Channels *channels_new(void)
{
    Channels *channels = g_new0(Channels, 1);

    g_mutex_init(&channels->lock);
    channels->open = g_hash_table_new_full(NULL, NULL, NULL, channel_free);
    return channels;
}

void channels_free(Channels *channels)
{
    g_hash_table_unref(channels->open);
    g_mutex_clear(&channels->lock);
    g_free(channels);
}

uint32_t channels_open(Channels *channels, Latch *latch, size_t capacity_bytes)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    Channel *channel = g_new0(Channel, 1);

    channel->latch = latch;
    channel->room_bytes = capacity_bytes;
    g_hash_table_insert(channels->open, GUINT_TO_POINTER(++channels->last_number), channel);
    return channels->last_number;
}

void channels_close(Channels *channels, uint32_t number)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);

    g_hash_table_remove(channels->open, GUINT_TO_POINTER(number));
}

bool channels_take(Channels *channels, uint32_t number, GBytes **bytes, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    Channel *channel = find(channels, number);

    *bytes = g_queue_pop_head(&channel->pieces);
    if (*bytes != NULL) {
        channel->room_bytes += g_bytes_get_size(*bytes);
        return true;
    }
    if (channel->end_cause != NULL) {
        return error_copy(error, channel->end_cause);
    }
    return !channels->ended || error_set(error, ERROR_RETRY, "the connection has closed");
}

bool channels_deliver(Channels *channels, Pb__Data *data, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    Channel *channel = find(channels, data->channel);

    if (channel == NULL || data->bytes.len == 0) {
        return true;
    }
    if (data->bytes.len > channel->room_bytes) {
        return error_set(error, ERROR_CORRUPT, "the peer sent more than its credit");
    }
    channel->room_bytes -= data->bytes.len;
    g_queue_push_tail(&channel->pieces, g_bytes_new_take(g_steal_pointer(&data->bytes.data), data->bytes.len));
    latch_wake(channel->latch);
    return true;
}

void channels_end(Channels *channels, const Pb__Cancel *gone)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    Channel *channel = find(channels, gone->channel);

    if (channel != NULL && channel->end_cause == NULL) {
        error_from_peer(&channel->end_cause, gone->is_permanent ? ERROR_PROBLEM : ERROR_RETRY, gone->cause);
        latch_wake(channel->latch);
    }
}

void channels_end_all(Channels *channels)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    GHashTableIter each;
    void *channel = NULL;

    channels->ended = true;
    g_hash_table_iter_init(&each, channels->open);
    while (g_hash_table_iter_next(&each, NULL, &channel)) {
        latch_wake(((Channel *)channel)->latch);
    }
}

bool channels_have_ended(Channels *channels)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&channels->lock);
    return channels->ended;
}

#include "net/connection_slot.h"

struct ConnectionSlot {
    Latch *latch;
    GMutex lock;
    Connection *conn;
};

ConnectionSlot *connection_slot_new(Latch *latch)
{
    ConnectionSlot *slot = g_new0(ConnectionSlot, 1);

    slot->latch = latch;
    g_mutex_init(&slot->lock);
    return slot;
}

void connection_slot_free(ConnectionSlot *slot)
{
    g_clear_pointer(&slot->conn, connection_unref);
    g_mutex_clear(&slot->lock);
    g_free(slot);
}

void connection_slot_set(ConnectionSlot *slot, Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&slot->lock);

    if (conn != slot->conn) {
        g_clear_pointer(&slot->conn, connection_unref);
        slot->conn = conn != NULL ? connection_ref(conn) : NULL;
        latch_wake(slot->latch);
    }
}

Connection *connection_slot_get(void *slot)
{
    ConnectionSlot *own = slot;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&own->lock);

    return own->conn != NULL ? connection_ref(own->conn) : NULL;
}

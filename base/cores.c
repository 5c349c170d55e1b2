#include "base/cores.h"

/* How soon a cancelled latch is noticed. */
enum {
    SLICE_US = 50000
};

struct Cores {
    GMutex lock;
    GCond changed;
    unsigned count;
    unsigned reserved;
    unsigned turns;
};

Cores *cores_new(unsigned count)
{
    Cores *cores = g_new0(Cores, 1);

    g_mutex_init(&cores->lock);
    g_cond_init(&cores->changed);
    cores->count = count;
    return cores;
}

void cores_free(Cores *cores)
{
    g_cond_clear(&cores->changed);
    g_mutex_clear(&cores->lock);
    g_free(cores);
}

void cores_reserve(Cores *cores)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cores->lock);
    cores->reserved++;
}

void cores_release(Cores *cores)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cores->lock);

    cores->reserved--;
    g_cond_broadcast(&cores->changed);
}

bool cores_await_turn(Cores *cores, const Latch *latch, bool *has_turn, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cores->lock);

    while (cores->reserved > 0 && cores->turns > 0 && cores->reserved + cores->turns >= cores->count) {
        if (!latch_check(latch, error)) {
            return false;
        }
        g_cond_wait_until(&cores->changed, &cores->lock, g_get_monotonic_time() + SLICE_US);
    }
    *has_turn = cores->reserved > 0;
    cores->turns += *has_turn;
    return true;
}

void cores_end_turn(Cores *cores)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cores->lock);

    cores->turns--;
    g_cond_signal(&cores->changed);
}

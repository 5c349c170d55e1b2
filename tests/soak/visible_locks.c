/* Linked into the ThreadSanitizer build, by the linker's --wrap. GLib synchronises with futexes and atomics inside a
 * library that is not instrumented, so the order that they give has to be told. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

WRAP(g_mutex_lock);
WRAP(g_mutex_unlock);
WRAP(g_mutex_clear);
WRAP(g_atomic_rc_box_release_full);

void __wrap_g_mutex_lock(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __real_g_mutex_lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __real_g_mutex_unlock(mutex);
    __tsan_mutex_post_unlock(mutex, 0);
}

void __wrap_g_mutex_clear(GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    __real_g_mutex_clear(mutex);
}

static _Thread_local GDestroyNotify clear_box;

static void clear_after_all_owners(void *box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear)
{
    clear_box = clear;
    __tsan_release(box);
    __real_g_atomic_rc_box_release_full(box, clear_after_all_owners);
}

/* GLib makes the lock of its error domains at the first error, and publishes it with an atomic. */
__attribute__((constructor)) static void make_first_error(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, "before there are threads"));
}

#include "ingest/transport/directory_watch.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/files.h"
#include "ingest/transport/file_names.h"

#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    POLL_MS = 1000,
    /* The time between two listings, as a multiple of the processor time that one takes. */
    IDLE_LISTING_FACTOR = 200,
    CHANGED_LISTING_FACTOR = 10,
    EVENT_BUFFER_BYTES = 16 << 10
};

struct DirectoryWatch {
    const char *path;
    DirectoryVisitor visit;
    void *context;
    int inotify_fd;           /* -1 if the kernel's limit is reached; the listings then do all the work */
    struct timespec modified; /* the directory's, when all its entries were last known */
    int64_t listed_ms;
    int64_t listing_cost_ms;
};

DirectoryWatch *directory_watch_new(const char *path, DirectoryVisitor visit, void *context)
{
    DirectoryWatch *watch = g_new(DirectoryWatch, 1);

    *watch = (DirectoryWatch){
        .path = path, .visit = visit, .context = context, .inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    return watch;
}

void directory_watch_free(DirectoryWatch *watch)
{
    if (watch->inotify_fd >= 0) {
        close(watch->inotify_fd);
    }
    g_free(watch);
}

bool directory_watch_visit(DirectoryWatch *watch, const char *name, GError **error)
{
    if (file_name_is_ignored(name)) {
        return true;
    }
    g_autofree char *path = g_strconcat(watch->path, "/", name, NULL);
    struct stat status;
    const bool exists = stat(path, &status) == 0;

    if (!exists && errno != ENOENT) {
        return error_from_errno(error, "cannot read %s", path);
    }
    return watch->visit(watch->context, name, exists && S_ISREG(status.st_mode) && status.st_size > 0 ? &status : NULL,
                        error);
}

static bool read_modified(const DirectoryWatch *watch, struct timespec *modified, GError **error)
{
    struct stat status;

    if (stat(watch->path, &status) != 0) {
        error_from_errno(error, "cannot read the feed's directory %s", watch->path);
        return error_hint(error, "create or mount it, and let trailhub's user read it; or correct feed.directory");
    }
    *modified = status.st_mtim;
    return true;
}

static int64_t thread_time_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

bool directory_watch_list(DirectoryWatch *watch, GError **error)
{
    const int64_t began_ms = thread_time_ms();

    /* Each time, because the path may lead to another directory now. */
    inotify_add_watch(watch->inotify_fd, watch->path, IN_CREATE | IN_MODIFY | IN_MOVE | IN_DELETE | IN_EXCL_UNLINK);
    g_autoptr(GPtrArray) names =
        read_modified(watch, &watch->modified, error) ? directory_list(watch->path, error) : NULL;
    if (names == NULL) {
        return false;
    }
    /* Backwards, so that a file is examined after those that its writer began later. */
    for (guint i = names->len; i-- > 0;) {
        if (!directory_watch_visit(watch, names->pdata[i], error)) {
            return false;
        }
    }
    watch->listed_ms = clock_ms();
    watch->listing_cost_ms = thread_time_ms() - began_ms;
    return true;
}

/* Returns false if events were lost. */
static bool read_events(const DirectoryWatch *watch, GHashTable *names, bool *entries_changed)
{
    uint8_t buffer[EVENT_BUFFER_BYTES];
    bool is_complete = true;
    ssize_t length = 0;

    while ((length = read(watch->inotify_fd, buffer, sizeof buffer)) > 0) {
        for (Cursor events = cursor_over(buffer, (size_t)length); cursor_left(&events) > 0;) {
            struct inotify_event event;
            memcpy(&event, cursor_take(&events, sizeof event).at, sizeof event);
            Cursor name = cursor_take(&events, event.len);
            if (event.len > 0) {
                g_hash_table_add(names, g_strdup(cursor_string(&name)));
            }
            is_complete &= event.len > 0;
            *entries_changed |= (event.mask & IN_MODIFY) == 0;
        }
    }
    return is_complete;
}

bool directory_watch_update(DirectoryWatch *watch, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct timespec modified = {0};
    bool entries_changed = false;

    if (!read_modified(watch, &modified, error)) {
        return false;
    }
    const bool is_complete = read_events(watch, names, &entries_changed);
    GHashTableIter iterator;
    void *name = NULL;
    for (g_hash_table_iter_init(&iterator, names); g_hash_table_iter_next(&iterator, &name, NULL);) {
        if (!directory_watch_visit(watch, name, error)) {
            return false;
        }
    }
    if (entries_changed) {
        watch->modified = modified;
    }
    const bool has_changed = modified.tv_sec != watch->modified.tv_sec || modified.tv_nsec != watch->modified.tv_nsec;
    const int64_t interval_ms = has_changed ? watch->listing_cost_ms * CHANGED_LISTING_FACTOR
                                            : POLL_MS + watch->listing_cost_ms * IDLE_LISTING_FACTOR;
    return (is_complete && clock_ms() - watch->listed_ms < interval_ms) || directory_watch_list(watch, error);
}

bool directory_watch_wait(DirectoryWatch *watch, Latch *latch, int64_t timeout_ms, GError **error)
{
    return latch_wait_socket(latch, watch->inotify_fd, POLLIN,
                             timeout_ms == WAIT_FOREVER ? POLL_MS : MIN(timeout_ms, POLL_MS), error);
}

#include "capture/status_file.h"

#include "capture/common/context.h"
#include "proto/message.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum {
    STALE_SECONDS = 5
};

#define NAME "report"

void status_file_write(const char *directory, const Pb__Report *report)
{
    g_autofree char *path = g_build_filename(directory, NAME, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_autoptr(GBytes) packed = message_pack(report);

    /* GLib's own atomic replacement would sync the file, and the event loop must not wait for that. */
    if (g_file_set_contents_full(draft, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed),
                                 G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL)) {
        (void)rename(draft, path);
    }
}

Pb__Report *status_file_read(const Config *config, const ConfigSource *source)
{
    g_autofree char *directory = capture_directory(config, source);
    g_autofree char *path = g_build_filename(directory, NAME, NULL);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    struct stat status;

    return stat(path, &status) == 0 && time(NULL) - status.st_mtime < STALE_SECONDS &&
                   g_file_get_contents(path, &bytes, &length, NULL)
               ? message_unpack(&pb__report__descriptor, bytes, length, NULL)
               : NULL;
}

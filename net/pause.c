#include "net/pause.h"

#include "base/files.h"

#include <inttypes.h>

static int64_t read_version(const char *path)
{
    g_autofree char *text = NULL;
    const int64_t version = g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;

    return MAX(version, PAUSE_FIRST_VERSION);
}

/* A crash can leave both files. */
Pause pause_read(const char *paused, const char *resumed)
{
    const Pause start = {true, read_version(paused)};
    const Pause end = {false, read_version(resumed)};

    return file_exists(paused, NULL) && pause_is_newer(start, end) ? start : end;
}

static bool set_flag(const char *path, bool is_there, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *file = g_path_get_basename(path);

    return (!is_there && !file_exists(path, NULL)) || file_set_flag(directory, file, is_there, error);
}

static bool write_version(const char *path, int64_t version, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n", version);

    return directory_make(directory, error) && file_replace(path, text, strlen(text), error);
}

bool pause_write(const char *paused, const char *resumed, Pause pause, GError **error)
{
    if (pause.version <= PAUSE_FIRST_VERSION) {
        return set_flag(resumed, false, error) && set_flag(paused, pause.is_paused, error);
    }
    return write_version(pause.is_paused ? paused : resumed, pause.version, error) &&
           set_flag(pause.is_paused ? resumed : paused, false, error);
}

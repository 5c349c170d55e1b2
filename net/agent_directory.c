#include "net/agent_directory.h"

#include "base/files.h"
#include "net/replies.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define STATUS_FILE "report"
#define PAUSE_FILE "paused"
#define RESUME_FILE "resumed"

enum {
    STALE_SECONDS = 5
};

char *agent_directory(const Config *config, Role role, const char *name)
{
    return g_build_filename(config->data_dir, role_name(role), name, NULL);
}

void status_file_write(const char *directory, Runner *runner)
{
    g_autofree char *path = g_build_filename(directory, STATUS_FILE, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_autoptr(Pb__Report) report = runner_report(runner);
    g_autoptr(GBytes) packed = message_pack(report);

    /* GLib's own atomic replacement would sync the file, and the event loop must not wait for that. */
    if (g_file_set_contents_full(draft, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed),
                                 G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL)) {
        (void)rename(draft, path);
    }
}

Pb__Report *status_file_read(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, STATUS_FILE, NULL);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    struct stat status;

    return stat(path, &status) == 0 && time(NULL) - status.st_mtime < STALE_SECONDS &&
                   g_file_get_contents(path, &bytes, &length, NULL)
               ? message_unpack(&pb__report__descriptor, bytes, length, NULL)
               : NULL;
}

static Pause read_pause(const char *directory)
{
    g_autofree char *paused = g_build_filename(directory, PAUSE_FILE, NULL);
    g_autofree char *resumed = g_build_filename(directory, RESUME_FILE, NULL);

    return pause_read(paused, resumed);
}

bool pause_file_exists(const char *directory)
{
    return read_pause(directory).is_paused;
}

static bool store_pause(const char *directory, const Runner *runner, Pause pause, GError **error)
{
    g_autofree char *paused = g_build_filename(directory, PAUSE_FILE, NULL);
    g_autofree char *resumed = g_build_filename(directory, RESUME_FILE, NULL);
    const bool is_stored = pause.version == PAUSE_UNVERSIONED && pause_file_exists(directory) == pause.is_paused;

    if (is_stored || pause_write(paused, resumed, pause, error)) {
        return true;
    }
    error_prefix(error, "%s is %s, but would forget that if it restarted without the hub: ", runner_who(runner),
                 pause.is_paused ? "paused" : "resumed");
    return error_hint(error, "fix its directory, and repeat the command");
}

void pause_file_take_welcome(const char *directory, Runner *runner, const Pb__Welcome *welcome)
{
    const Pause told = pause_of_welcome(welcome);
    const Pause stored = read_pause(directory);
    const bool obeys = pause_overrides(told, stored);
    g_autoptr(GError) failure = NULL;

    if (obeys && !store_pause(directory, runner, told, &failure)) {
        log_error(runner_who(runner), "cannot write to its directory", failure);
    }
    runner_set_pause(runner, obeys ? told : stored);
}

void pause_file_take_request(const char *directory, Runner *runner, Connection *conn, const Pb__AgentRequest *request)
{
    g_autoptr(GError) failure = NULL;

    if (store_pause(directory, runner, pause_of_request(request), &failure)) {
        runner_take_pause_request(runner, request);
    } else {
        runner_set_pause(runner, pause_of_request(request));
        reply_send_last(conn, request, (Pb__Reply)PB__REPLY__INIT, failure);
    }
}

#include "net/agent_directory.h"

#include "base/files.h"
#include "net/replies.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define STATUS_FILE "report"
#define PAUSE_FILE "paused"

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

bool pause_file_exists(const char *directory)
{
    return file_exists(directory, PAUSE_FILE);
}

static bool store_pause(const char *directory, const Runner *runner, bool is_paused, GError **error)
{
    if (pause_file_exists(directory) == is_paused || file_set_flag(directory, PAUSE_FILE, is_paused, error)) {
        return true;
    }
    error_prefix(error, "%s is %s, but would forget that if it restarted without the hub: ", runner_who(runner),
                 is_paused ? "paused" : "resumed");
    return error_hint(error, "fix its directory, and repeat the command");
}

void pause_file_take_welcome(const char *directory, Runner *runner, const Pb__Welcome *welcome)
{
    g_autoptr(GError) failure = NULL;

    if (!store_pause(directory, runner, welcome->is_paused, &failure)) {
        log_error(runner_who(runner), "cannot write to its directory", failure);
    }
    runner_set_paused(runner, welcome->is_paused);
}

void pause_file_take_request(const char *directory, Runner *runner, Connection *conn, const Pb__AgentRequest *request)
{
    const bool is_paused = request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE;
    g_autoptr(GError) failure = NULL;

    if (store_pause(directory, runner, is_paused, &failure)) {
        runner_take_pause_request(runner, request);
    } else {
        runner_set_paused(runner, is_paused);
        reply_send_last(conn, request, (Pb__Reply)PB__REPLY__INIT, failure);
    }
}

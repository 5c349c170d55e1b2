/* fake_spokes FILE: simulates every configured spoke, without a database. At SIGTERM it prints what each holds. */
#include "base/resource_limits.h"
#include "config/read/config_file.h"
#include "tests/fake_spokes/client.h"

#include <signal.h>
#include <stdio.h>

static void on_signal(evutil_socket_t number G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *loop)
{
    loop_quit(loop);
}

static void play(const Config *config)
{
    Loop *loop = loop_new();
    struct event *ending = evsignal_new(loop, SIGTERM, on_signal, loop);
    GPtrArray *clients = g_ptr_array_new_with_free_func((GDestroyNotify)client_finish);

    evsignal_add(ending, NULL);
    for (guint i = 0; i < config->spokes->len; i++) {
        g_ptr_array_add(clients, client_start(loop, config, ((const ConfigSpoke *)config->spokes->pdata[i])->name));
    }
    loop_run(loop);
    g_ptr_array_unref(clients);
    event_free(ending);
    loop_free(loop);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = argc == 2 ? config_load(argv[1], &error) : NULL;

    if (config == NULL || config->sources->len != 1) {
        (void)fprintf(stderr, "%s\n", error != NULL ? error->message : "usage: fake_spokes FILE, which has one source");
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    file_limit_raise();
    play(config);
    return 0;
}

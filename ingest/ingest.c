#include "ingest/ingest.h"

#include "base/files.h"
#include "base/log.h"
#include "config/read/config_file.h"
#include "ingest/ingest_loop.h"
#include "net/agent_directory.h"
#include "net/hub_links.h"
#include "plan/feed_config.h"
#include "target/apply/discard_commands.h"
#include "target/postgres/driver.h"

#include <inttypes.h>
#include <unistd.h>

/* What one try works with. It owns its parts, because the event loop may replace them meanwhile. */
typedef struct {
    Config *config;
    Pb__Welcome *welcome; /* with `feed` and `policies`; NULL until the ingest may start */
    bool has_agreed;      /* false if the two disagree about `after_scn` */
} IngestSetup;

struct Ingest {
    char *name;
    char *who;
    char *directory;
    int lock_fd;
    Dsn *dsn;
    TargetOptions options;
    Runner *runner;
    HubLinks *hubs;
    Alarm *status_file_alarm;
    bool is_connected;
    bool hub_has_agreed; /* a welcome has had the `after_scn` of its own configuration, or that has none */
    DiscardCommands discards;
    atomic_uint_least64_t wait_token;
    IngestRetry retry; /* the thread's */

    GMutex lock; /* the event loop writes `setup` under it, and the thread copies it */
    IngestSetup setup;
};

static void setup_clear(IngestSetup *setup)
{
    config_free(setup->config);
    message_free(setup->welcome);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IngestSetup, setup_clear)

static const ConfigSource *source_in(const Ingest *ingest, const Config *config)
{
    return config_source(config, ingest->name, NULL);
}

bool ingest_can_start_alone(const Config *config, const ConfigSource *source)
{
    /* Without spokes, a file that names a hub may be only a part of the hub's, and not a plain migration. */
    return source->tables->len + source->feed->tables->len > 0 &&
           (config->spokes->len > 0 || config_dials_locally(config));
}

static bool copy_setup(Ingest *ingest, IngestSetup *copy)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&ingest->lock);
    const IngestSetup *setup = &ingest->setup;

    if (setup->welcome != NULL) {
        *copy = (IngestSetup){config_ref(setup->config), message_copy(setup->welcome), setup->has_agreed};
    }
    return setup->welcome != NULL;
}

static bool skip_failed(void *retry)
{
    return ingest_retry_skip(retry);
}

/* Otherwise transactions that the copy already has would be applied again, or others would be dropped. */
static bool refuse_other_scn(const ConfigFeed *feed, const Pb__FeedSettings *hub, GError **error)
{
    error_set(error, ERROR_CONFIG,
              "%s:%u: the feed has after_scn %" PRIu64 " here, but %" PRIu64 " in the hub's configuration", feed->path,
              feed->line, feed->after_scn, hub->after_scn);
    return error_hint(error, "set it in the hub's configuration, and run `trailhub reload`; or remove it here, and "
                             "restart the ingest");
}

static bool run_attempt(void *context, Runner *runner, GError **error)
{
    Ingest *ingest = context;
    g_auto(IngestSetup) setup = {0};

    /* A change of the setup or of the pause cancels the latch. */
    if (!copy_setup(ingest, &setup) || !runner_begin_writing(runner)) {
        while (latch_wait(runner_latch(runner), WAIT_FOREVER, error)) {
        }
        return false;
    }
    const IngestWork work = {
        .runner = runner,
        .target_options = &ingest->options,
        .feed = source_in(ingest, setup.config)->feed,
        .settings = setup.welcome->feed,
        .policies = setup.welcome->policies,
        .directory = ingest->directory,
        .retry = &ingest->retry,
        .wait_token = &ingest->wait_token,
        .discard_retries = ingest->discards.retries,
    };
    discard_commands_answer_skips(&ingest->discards, runner, skip_failed, &ingest->retry);
    return setup.has_agreed ? ingest_loop_run(&work, error) : refuse_other_scn(work.feed, work.settings, error);
}

/* Takes over the welcome. */
static void set_welcome(Ingest *ingest, Pb__Welcome *welcome, bool has_agreed)
{
    IngestSetup *setup = &ingest->setup;
    const bool is_same = setup->welcome != NULL && setup->has_agreed == has_agreed &&
                         message_equal(setup->welcome->feed, welcome->feed) &&
                         message_equal(setup->welcome->policies, welcome->policies);

    g_mutex_lock(&ingest->lock);
    message_free(setup->welcome);
    setup->welcome = welcome;
    setup->has_agreed = has_agreed;
    g_mutex_unlock(&ingest->lock);
    if (!is_same) {
        runner_restart(ingest->runner);
    }
}

static bool take_welcome(Ingest *ingest, Connection *conn, Pb__Frame *frame, GError **error)
{
    const Pb__FeedSettings *settings = frame->welcome->feed;
    const uint64_t own_scn = source_in(ingest, ingest->setup.config)->feed->after_scn;

    if (settings == NULL || settings->own == NULL || settings->shared == NULL || frame->welcome->policies == NULL) {
        return connection_unexpected(frame, error);
    }
    /* Once is enough, because a reload changes the hub's configuration, and not the one that was read here. */
    ingest->hub_has_agreed |= own_scn == 0 || own_scn == settings->after_scn;
    ingest->is_connected = true;
    pause_file_take_welcome(ingest->directory, ingest->runner, frame->welcome);
    runner_set_connection(ingest->runner, conn);
    set_welcome(ingest, g_steal_pointer(&frame->welcome), ingest->hub_has_agreed);
    return true;
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Ingest *ingest = context;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        return take_welcome(ingest, conn, frame, error);
    case PB__FRAME__BODY_MARK:
        ingest->wait_token = frame->mark->token;
        latch_wake(runner_latch(ingest->runner));
        return true;
    case PB__FRAME__BODY_RETRY:
        runner_retry(ingest->runner, frame->retry->token);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        if (request_is_pause_or_resume(frame->agent_request)) {
            pause_file_take_request(ingest->directory, ingest->runner, conn, frame->agent_request);
            return true;
        }
        return discard_commands_take(&ingest->discards, &ingest->options, ingest->runner, conn, frame, error);
    default:
        return connection_unexpected(frame, error);
    }
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause)
{
    Ingest *ingest = context;
    const Config *config = ingest->setup.config;
    const ConfigSource *source = source_in(ingest, config);

    ingest->is_connected = false;
    discard_commands_forget(&ingest->discards);
    runner_set_connection(ingest->runner, NULL);
    /* An ingest that the hub has refused does not start. */
    if (ingest->setup.welcome == NULL && error_is(cause, ERROR_RETRY) && ingest_can_start_alone(config, source)) {
        log_info(ingest->who, "starts without the hub, with the tables in %s", config->path);
        set_welcome(ingest, feed_welcome_from_config(config, source), true);
    }
}

static void on_status_file_due(void *context)
{
    const Ingest *ingest = context;

    if (!ingest->is_connected) {
        status_file_write(ingest->directory, ingest->runner);
    }
    alarm_set(ingest->status_file_alarm, STATUS_FILE_MS);
}

Ingest *ingest_start(Loop *loop, const Config *config, const ConfigSource *source, GError **error)
{
    static const ConnectionHandlers handlers = {NULL, on_received, NULL, on_closed, NULL};
    const Identity identity = identity_of(ROLE_INGEST, source->name);
    g_autofree char *directory = agent_directory(config, ROLE_INGEST, source->name);
    g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, error);
    const int lock_fd = dsn != NULL ? directory_lock(directory, error) : -1;

    if (lock_fd < 0) {
        return NULL;
    }
    Ingest *ingest = g_new(Ingest, 1);
    *ingest = (Ingest){.name = g_strdup(source->name),
                       .who = identity_words(&identity),
                       .directory = g_steal_pointer(&directory),
                       .lock_fd = lock_fd,
                       .dsn = g_steal_pointer(&dsn),
                       .setup.config = config_ref(config)};
    ingest->options = (TargetOptions){&POSTGRES_DRIVER, ingest->dsn, ingest->who, "ingest", .source = ingest->name};
    g_mutex_init(&ingest->lock);
    discard_commands_init(&ingest->discards);
    log_info(ingest->who, "starts%s",
             ingest_can_start_alone(config, source)
                 ? ""
                 : ", and waits for the hub; to work without one, list the source's tables, and give no hub's address");
    ingest->runner = runner_start(ingest->who, ingest->name, pause_file_exists(ingest->directory), run_attempt, ingest);
    ingest->hubs = hub_links_new(loop, config, &identity, &handlers, ingest);
    ingest->status_file_alarm = alarm_new(loop, on_status_file_due, ingest);
    alarm_set(ingest->status_file_alarm, STATUS_FILE_MS);
    return ingest;
}

void ingest_reconfigure(Ingest *ingest, const Config *config)
{
    g_autoptr(Config) before = ingest->setup.config;

    g_mutex_lock(&ingest->lock);
    ingest->setup.config = config_ref(config);
    g_mutex_unlock(&ingest->lock);
    if (!config_feed_reads_same(source_in(ingest, before)->feed, source_in(ingest, config)->feed)) {
        runner_restart(ingest->runner);
    }
}

void ingest_stop(Ingest *ingest)
{
    g_clear_pointer(&ingest->status_file_alarm, alarm_free);
    runner_stop(ingest->runner);
    g_clear_pointer(&ingest->hubs, hub_links_free);
}

void ingest_free(Ingest *ingest)
{
    ingest_stop(ingest);
    runner_free(ingest->runner);
    discard_commands_clear(&ingest->discards);
    g_datalist_clear(&ingest->options.driver_data);
    setup_clear(&ingest->setup);
    g_mutex_clear(&ingest->lock);
    close(ingest->lock_fd);
    dsn_free(ingest->dsn);
    g_free(ingest->directory);
    g_free(ingest->who);
    g_free(ingest->name);
    g_free(ingest);
}

#include "hub/commands/reload_sources.h"

#include "base/log.h"
#include "base/thread.h"

struct NewSourcesCheck {
    const HubState *hub;
    Config *config;
    GPtrArray *sources; /* its new ConfigSources */
    Latch *latch;
    Thread *thread; /* NULL if the agents run elsewhere */
};

static GPtrArray *find_new_sources(const HubState *hub, const Config *config)
{
    GPtrArray *sources = g_ptr_array_new();

    for (guint i = 0; i < config->sources->len; i++) {
        if (hub_state_source(hub, ((const ConfigSource *)config->sources->pdata[i])->name) == NULL) {
            g_ptr_array_add(sources, config->sources->pdata[i]);
        }
    }
    return sources;
}

static bool check_sources(void *context, Latch *latch, GError **error)
{
    const NewSourcesCheck *check = context;

    for (guint i = 0; i < check->sources->len; i++) {
        const ConfigSource *source = check->sources->pdata[i];
        if (!check->hub->reloader.check_source(check->config, source, latch, error)) {
            return error_prefix(error, "source %s: ", source->name);
        }
    }
    return true;
}

NewSourcesCheck *new_sources_check_start(const HubState *hub, const Config *config)
{
    g_autoptr(GPtrArray) sources = find_new_sources(hub, config);

    if (sources->len == 0) {
        return NULL;
    }
    NewSourcesCheck *check = g_new(NewSourcesCheck, 1);
    *check = (NewSourcesCheck){hub, config_ref(config), g_steal_pointer(&sources), latch_new(), NULL};
    if (hub->reloader.check_source != NULL) {
        check->thread = thread_start("source check", check_sources, check, check->latch, NULL);
    }
    return check;
}

bool new_sources_check_review(const NewSourcesCheck *check, OperatorRequest *request, GError **error)
{
    if (check->thread != NULL && !thread_has_ended(check->thread)) {
        request_note(request, "the", "hub", "is checking the new sources", "");
        return true;
    }
    /* A new source may have the name, and so the directory, of one that has just been removed. */
    if (hub_state_is_discarding(check->hub)) {
        request_note(request, "the", "hub", "is deleting the trails of a removed source", "");
    }
    return check->thread == NULL || thread_check(check->thread, error);
}

static void check_free(void *data)
{
    NewSourcesCheck *check = data;

    g_clear_pointer(&check->thread, thread_free);
    latch_free(check->latch);
    g_ptr_array_unref(check->sources);
    config_free(check->config);
    g_free(check);
}

void new_sources_check_abandon(NewSourcesCheck *check)
{
    latch_cancel(check->latch);
    task_pool_destroy(check->hub->tasks, check_free, check);
}

#define ADD_NOTE(assessment, ...) MESSAGE_APPEND(assessment, notes, g_strdup_printf(__VA_ARGS__))

static void describe_start(Pb__Assessment *notes, Role role, const char *name)
{
    ADD_NOTE(notes, "enrol a host with `trailhub certs token %s %s`, and start there: trailhub %s %s", role_name(role),
             name, role_name(role), name);
}

static void describe_new(const HubState *hub, const Config *config, const ConfigSource *source, Pb__Assessment *notes)
{
    const bool has_capture = !config_is_migration(config, source);

    notes->adds_tables = notes->adds_tables || has_capture;
    ADD_NOTE(notes, "source %s is added%s", source->name,
             has_capture ? ", and its tables are copied to the spokes" : "");
    if (hub->reloader.check_source != NULL) {
        return;
    }
    ADD_NOTE(notes,
             "the hub has not checked source %s, because it connects to no database; if you have not yet, run: "
             "trailhub prepare %s",
             source->name, source->name);
    if (has_capture) {
        describe_start(notes, ROLE_CAPTURE, source->name);
    }
    if (source->feed != NULL) {
        describe_start(notes, ROLE_INGEST, source->name);
    }
}

static void describe_removed(const HubSource *source, Pb__Assessment *notes)
{
    const char *name = source->config->name;

    ADD_NOTE(notes, "source %s is removed%s", name,
             source->has_capture ? ": its capture drops the slot and undoes `prepare`; the spokes keep its tables and "
                                   "rows, and get no more changes, not even those that the hub still has for them"
                                 : "");
    if (source->ingest != NULL) {
        ADD_NOTE(notes, "the copy of source %s keeps its rows and its position in the feed", name);
    }
    if (source->hub->reloader.check_source == NULL) {
        ADD_NOTE(notes, "the hub refuses the agents of source %s; stop their processes", name);
    }
}

void reload_sources_describe(const OperatorRequest *request, const Config *config, bool is_dry_run)
{
    const HubState *hub = request->hub;
    g_autoptr(GPtrArray) added = find_new_sources(hub, config);
    g_autoptr(Pb__Assessment) notes = MESSAGE_NEW(assessment);

    for (guint i = 0; i < added->len; i++) {
        describe_new(hub, config, added->pdata[i], notes);
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        if (config_source(config, hub->sources[i]->config->name, NULL) == NULL) {
            describe_removed(hub->sources[i], notes);
        }
    }
    for (size_t i = 0; !is_dry_run && i < notes->n_notes; i++) {
        log_info("hub", "reloads: %s", notes->notes[i]);
    }
    if (request->conn != NULL && notes->n_notes > 0) {
        CONNECTION_SEND(request->conn, ASSESSMENT, assessment, notes);
    }
}

void reload_sources_warn_of_slot(const OperatorRequest *request, const HubSource *source, const GError *cause)
{
    const char *name = source->config->name;
    g_autoptr(GError) warning = g_error_copy(cause);
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    error_prefix(&warning, "source %s is not unprepared, and a slot that is left holds WAL without limit: ", name);
    error_hint(&warning, "with a configuration that still has the source, run: trailhub unprepare --source %s", name);
    log_error("hub", "removes a source", warning);
    error_prefix(&warning, "warning: ");
    progress.notice = warning->message;
    if (request->conn != NULL) {
        CONNECTION_SEND(request->conn, PROGRESS, progress, &progress);
    }
}

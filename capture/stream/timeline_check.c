#include "capture/stream/timeline_check.h"

#include "base/text.h"
#include "capture/stream/pgoutput.h"
#include "proto/message.h"

Pb__Origin *timeline_identify(Stream *stream, GError **error)
{
    g_autoptr(PGresult) system = stream_command(stream, "IDENTIFY_SYSTEM", error);

    if (system == NULL) {
        return NULL;
    }
    Pb__Origin *origin = MESSAGE_NEW(origin);
    origin->system = result_copy(system, 0, 0);
    origin->timeline = (uint32_t)result_integer(system, 0, 1);
    return origin;
}

/* Where the server's history left `timeline`; 0 if it was never on it. */
static bool find_fork(const TimelineCheck *check, uint32_t timeline, uint64_t *lsn, GError **error)
{
    g_autofree char *command = g_strdup_printf("TIMELINE_HISTORY %u", check->origin->timeline);
    g_autofree char *line_start = g_strdup_printf("\n%u\t", timeline);

    *lsn = 0;
    if (check->origin->timeline < timeline) {
        return true;
    }
    g_autoptr(PGresult) file = stream_command(check->stream, command, error);
    g_autofree char *lines = g_strconcat("\n", file != NULL ? PQgetvalue(file, 0, 1) : "", NULL);
    const char *line = strstr(lines, line_start);
    *lsn = line != NULL ? lsn_parse(line + strlen(line_start)) : 0;
    return file != NULL;
}

static bool check_origin(const TimelineCheck *check, const Pb__Origin *earlier, uint64_t end_lsn, GError **error)
{
    const Pb__Origin *origin = check->origin;
    uint64_t fork_lsn = end_lsn;

    if (strcmp(origin->system, earlier->system) != 0) {
        error_set(error, ERROR_PROBLEM,
                  "the source is another server: its system identifier is %s, and the trail was read from %s",
                  origin->system, earlier->system);
        error_hint(error, "if that is a mistake, fix the dsn");
        return slot_hint_reset(check->slot->capture->name, error);
    }
    if (origin->timeline != earlier->timeline && !find_fork(check, earlier->timeline, &fork_lsn, error)) {
        return false;
    }
    if (fork_lsn < end_lsn) {
        error_set(error, ERROR_PROBLEM,
                  "the source was restored or has failed over: its timeline %u does not continue from " LSN_FORMAT
                  " on timeline %u, which the trail has reached",
                  origin->timeline, LSN_ARGUMENTS(end_lsn), earlier->timeline);
        return slot_hint_reset(check->slot->capture->name, error);
    }
    return true;
}

/* Reads again what lies between the slot and the trail's end, and leaves the slot where it is. */
static bool find_last_commit(const TimelineCheck *check, uint64_t from_lsn, uint64_t end_lsn, Landmark *last,
                             GError **error)
{
    g_autoptr(Stream) stream = stream_open(check->slot, check->database->latch, error);
    uint64_t reached_lsn = 0; /* every commit that starts before this has been seen */
    bool ok = stream != NULL && stream_start_directly(stream, from_lsn, error);

    while (ok && reached_lsn < end_lsn) {
        StreamEvent event;
        PgoutputMessage message = {0};

        if (!stream_next(stream, &event, error) ||
            (event.kind == STREAM_DATA && !pgoutput_parse(event.data, &message, error))) {
            return false;
        }
        if (event.kind == STREAM_NOTHING) {
            ok = stream_check_standbys(stream, error) && stream_wait(stream, WAIT_FOREVER, error);
        } else if (event.kind == STREAM_KEEPALIVE) {
            reached_lsn = event.lsn;
            ok = !event.wants_reply || stream_acknowledge(stream, from_lsn, error);
        } else if (message.kind == PGOUTPUT_BEGIN || message.kind == PGOUTPUT_COMMIT) {
            reached_lsn = message.lsn;
            *last = message.kind == PGOUTPUT_COMMIT ? (Landmark){message.lsn, message.time_us} : *last;
        }
    }
    return ok;
}

/* A server that is restored from a copy of its files keeps its identifier and its timeline. It may since have written
 * past the trail's end. But its slot went back too, so what it wrote in between can be read and compared. */
static bool check_overlap(const TimelineCheck *check, const Position *end, SlotState *state, GError **error)
{
    /* A crash can move the slot back to before the epoch, of which the trail has no record. */
    const uint64_t from_lsn = MAX(state->confirmed_lsn, check->origin->start_lsn);
    const Landmark expected = end->landmark.lsn > from_lsn ? end->landmark : (Landmark){0};
    Landmark found = {0};

    if (from_lsn < end->lsn && end->lsn <= state->server_lsn &&
        !find_last_commit(check, from_lsn, end->lsn, &found, error)) {
        return false;
    }
    if (end->lsn > state->server_lsn || found.lsn != expected.lsn || found.time_us != expected.time_us) {
        error_set(error, ERROR_PROBLEM,
                  "the source has gone back: it no longer has the changes that the trail records between " LSN_FORMAT
                  " and " LSN_FORMAT,
                  LSN_ARGUMENTS(from_lsn), LSN_ARGUMENTS(end->lsn));
        return slot_hint_reset(check->slot->capture->name, error);
    }
    return slot_await_release(check->slot, check->database, end->lsn, state, error);
}

bool timeline_check(const TimelineCheck *check, const Pb__Origin *earlier, const Position *end, SlotState *state,
                    GError **error)
{
    return (earlier == NULL || check_origin(check, earlier, end->lsn, error)) &&
           slot_await_release(check->slot, check->database, end->lsn, state, error) &&
           (end->lsn <= state->confirmed_lsn || check_overlap(check, end, state, error));
}

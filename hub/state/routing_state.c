#include "hub/state/routing_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "plan/partial_cut.h"

static void forget_epoch(RoutingState *routing)
{
    g_clear_pointer(&routing->trails, g_hash_table_unref);
    g_clear_pointer(&routing->cut, message_free);
    g_clear_pointer(&routing->unfilled, g_strfreev);
    routing->complete_after = 0;
    g_clear_error(&routing->failure);
}

void routing_state_begin_epoch(RoutingState *routing, const SourceTrailsOptions *options, Alarm *news)
{
    forget_epoch(routing);
    routing->epoch = options->epoch;
    routing->thread = route_thread_start(options, news, routing->thread);
}

void routing_state_clear(RoutingState *routing)
{
    forget_epoch(routing);
    g_clear_pointer(&routing->thread, route_thread_free);
}

static void take_failure(RoutingState *routing, const char *source, GError *failure)
{
    if (!error_equal(routing->failure, failure)) {
        g_autofree char *what =
            g_strconcat(error_is(failure, ERROR_FULL) ? "pauses" : "stopped", " routing ", source, NULL);
        log_error("hub", what, failure);
    }
    routing->failed_again = routing->failure != NULL;
    routing->failed_ms = routing->failed_again ? routing->failed_ms : clock_ms();
    g_clear_error(&routing->failure);
    routing->failure = failure;
}

void routing_state_take_event(RoutingState *routing, const char *source, RouteEvent *event)
{
    switch (event->kind) {
    case ROUTE_EVENT_CUT:
        g_clear_pointer(&routing->trails, g_hash_table_unref);
        routing->trails = g_steal_pointer(&event->trails);
        /* The router has checked that a partial cut fits the one before. */
        if (!cut_advance(&routing->cut, g_steal_pointer(&event->cut), NULL)) {
            g_error("the hub has missed a cut of source %s", source);
        }
        routing->cut_sequence = event->sequence;
        break;
    case ROUTE_EVENT_UNFILLED:
        g_strfreev(routing->unfilled);
        routing->unfilled = g_steal_pointer(&event->labels);
        routing->complete_after = event->sequence;
        break;
    case ROUTE_EVENT_FAILED:
        g_clear_pointer(&routing->trails, g_hash_table_unref);
        G_GNUC_FALLTHROUGH;
    case ROUTE_EVENT_PAUSED:
        take_failure(routing, source, g_steal_pointer(&event->failure));
        routing->next_try_ms = event->next_try_ms;
        break;
    case ROUTE_EVENT_RECOVERED:
        log_info("hub", "goes on routing %s", source);
        g_clear_error(&routing->failure);
        break;
    case ROUTE_EVENT_MARK:
    case ROUTE_EVENT_GAP:
        break;
    }
}

bool routing_state_lacks_rows(const RoutingState *routing)
{
    return routing->unfilled != NULL && routing->unfilled[0] != NULL;
}

Trail *routing_state_trail(const RoutingState *routing, const char *spoke)
{
    return routing->trails != NULL ? g_hash_table_lookup(routing->trails, spoke) : NULL;
}

const char *routing_state_table_problem(const RoutingState *routing)
{
    for (size_t i = 0; routing->cut != NULL && i < routing->cut->plan->n_tables; i++) {
        if (routing->cut->plan->tables[i]->problem[0] != '\0') {
            return routing->cut->plan->tables[i]->problem;
        }
    }
    return NULL;
}

/* What the hub knows of each agent: its connection and its last report. Only agent_state.c writes it. */
#pragma once

#include "hub/state/lag.h"
#include "hub/state/routing_state.h"
#include "trail/sender.h"

/* An agent was refused because it speaks another version of the protocol. `status` and `wait` report that. */
typedef struct {
    GError *cause; /* NULL once the agent has connected */
    int64_t refused_ms;
} VersionMismatch;

void version_mismatch_set(VersionMismatch *mismatch, const GError *cause);
/* The cause, if the agent was refused after `since_ms` and still keeps trying. Otherwise NULL. */
const GError *version_mismatch_since(const VersionMismatch *mismatch, int64_t since_ms);

typedef struct {
    Connection *conn;   /* borrowed; NULL while it is not connected */
    Pb__Report *report; /* the last one over that connection, or NULL */
    uint64_t session;   /* grows when it connects, leaves, starts again or changes hubs; it then forgets requests */
    int64_t last_streamed_ms;
    LagTiming timing;
    VersionMismatch mismatch;
    Pb__Choice choice;    /* the last one over that connection; a capture that knows one hub has always chosen it */
    uint64_t chosen_term; /* of the last Choice of this hub, over any connection */
    Position catch_up_to; /* where it was when it connected, or chose this hub; all zero if unknown */
} HubCapture;

/* `conn` is NULL when it has disconnected. */
void hub_capture_set_connection(HubCapture *capture, Connection *conn);
/* Takes over the report. */
void hub_capture_take_report(HubCapture *capture, Pb__Report *report);
void hub_capture_take_choice(HubCapture *capture, const Pb__Choice *choice);
/* Whether it is connected and reads its source. Only then can it make marks and cuts. */
bool hub_capture_is_streaming(const HubCapture *capture);
/* As last reported. All zero if unknown. */
Position hub_capture_position(const HubCapture *capture);

typedef struct {
    Connection *conn;       /* borrowed; NULL while it is not connected */
    Pb__Report *report;     /* the last one, kept after a disconnection; never NULL, and it has `feed` */
    bool report_is_current; /* it came over the present connection */
    uint64_t session;       /* grows when it connects or disconnects */
    int64_t left_ms;        /* when it disconnected */
    FeedTiming timing;
    VersionMismatch mismatch;
} HubIngest;

HubIngest *hub_ingest_new(int64_t left_ms);
/* Accepts NULL. */
void hub_ingest_free(HubIngest *ingest);
/* `conn` is NULL when it has disconnected. */
void hub_ingest_set_connection(HubIngest *ingest, Connection *conn);
/* Takes over the report. */
void hub_ingest_take_report(HubIngest *ingest, Pb__Report *report);

/* A spoke's work on a load. It outlasts a dropped link, and a few tries that fail for a reason that goes away. */
typedef struct {
    int64_t began_ms; /* 0 if there is none */
    bool is_at_work;  /* the spoke is connected, and a try has reached its target */
    int64_t left_ms;  /* when that last stopped being true */
    char *table;      /* that it is at, or waits for */
    uint64_t rows;
} SubscriberLoad;

/* A spoke's progress in one source. */
typedef struct {
    Pb__Report *report;            /* the last one, kept after a disconnection; never NULL */
    bool report_is_current;        /* it came over the present connection */
    int64_t needs_load_since_ms;   /* 0 if no table needs to be copied */
    uint64_t failed_table_version; /* of the failed table that it was last told to copy */
    uint64_t ahead_in_epoch;       /* it was refused for being ahead of the source in this epoch; otherwise 0 */
    SubscriberLoad load;
} Subscriber;

/* Takes over the report. */
void subscriber_take_report(Subscriber *subscriber, Pb__Report *report);
/* Whether its last report is of the present epoch, and at or past `sequence`. */
bool subscriber_has_reached(const Subscriber *subscriber, const RoutingState *routing, uint64_t sequence);
/* Whether to show it as loading, even if its report has the failure of an earlier try or its link has just dropped. */
bool subscriber_is_loading(const Subscriber *subscriber);
/* Whether its last try needed the operator's help, or several in a row have failed. */
bool report_keeps_failing(const Pb__Report *report);
Consumer subscriber_consumer(const Subscriber *subscriber);
/* Records whether it has asked for changes after a position that the source has never reached. */
void subscriber_set_ahead(Subscriber *subscriber, const RoutingState *routing, bool is_ahead);
/* Records that it is told to copy the failed table of its report. Returns false if it has been told already. */
bool subscriber_mark_failed_table(Subscriber *subscriber);

typedef struct {
    const ConfigSpoke *config;
    Connection *conn;    /* borrowed; NULL while it is not connected */
    TrailSender *sender; /* likewise */
    int64_t left_ms;     /* when it disconnected; 0 while it is connected */
    VersionMismatch mismatch;
    GHashTable *subscribers; /* by the source's name */
} HubSpoke;

HubSpoke *hub_spoke_new(int64_t left_ms);
void hub_spoke_free(HubSpoke *spoke);
/* Gives the spoke a Subscriber for that source, unless it has one. */
void hub_spoke_add_source(HubSpoke *spoke, const char *source);
void hub_spoke_remove_source(HubSpoke *spoke, const char *source);
/* Both are NULL when it has disconnected. */
void hub_spoke_set_connection(HubSpoke *spoke, Connection *conn, TrailSender *sender);

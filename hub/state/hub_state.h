/* What the hub knows of its sources and spokes. It belongs to the loop's thread, and is private to hub/. */
#pragma once

#include "base/task.h"
#include "hub/route/route_thread.h"
#include "hub/snapshot/snapshot_spools.h"
#include "hub/snapshot/snapshot_thread.h"
#include "hub/state/lag.h"
#include "hub/state/pauses.h"
#include "hub/state/version_mismatch.h"
#include "trail/sender.h"

typedef struct HubState HubState;
typedef struct HubReload HubReload;

typedef struct {
    const ConfigSpoke *config;
    size_t index;
    Connection *conn; /* borrowed, like the sender; NULL while it is away */
    TrailSender *sender;
    int64_t left_ms; /* since when it is away; 0 while it is here */
    VersionMismatch mismatch;
} HubSpoke;

/* One source's way to one spoke. */
typedef struct {
    Pb__Report *report;         /* the last, which outlives its link; never NULL */
    bool report_is_current;     /* it came over the present link */
    int64_t reported_us;        /* when it came, by this host's clock */
    int64_t awaiting_since_ms;  /* from when some table has awaited a load; 0 if none does */
    uint64_t excused_version;   /* of the suspect that it was last told to load */
    bool is_ahead;              /* of the source, and was refused for that */
    uint64_t snapshot_name;     /* the last that was made for it */
    uint64_t snapshot_sequence; /* of that snapshot's cut, up to which the spoke needs no other */
    GPtrArray *offers;
} Subscriber;

/* A source's present or last snapshot. */
typedef struct {
    uint64_t snapshot;
    Pb__Purpose purpose;
    bool is_requested; /* and its cut has not come yet */
    bool is_outdated;  /* the spec has changed since */
    uint64_t asked_turn;
    SnapshotThread *relay;
    uint64_t expected_rows;
    int64_t wanted_since_ms; /* 0 if no spoke wants one */
    int64_t not_before_ms;
    unsigned failures;
} Loading;

/* What a source's capture was last asked to make of a file. */
typedef struct {
    uint64_t token; /* 0 once it has answered, or its link has gone */
    Pb__Proposal__Step step;
    bool is_own; /* the hub asked by itself, and not for a reload */
} Proposing;

typedef struct {
    HubState *hub;
    const ConfigSource *config; /* as at the start */
    char *directory;
    Pb__Spec *spec;        /* as the file has it now */
    bool spec_is_in_force; /* at the last cut */
    bool is_prepared;      /* capture has been asked to prepare for that spec */
    bool is_untidy;        /* it may still publish tables that a change of spec has taken out */
    Proposing proposing;

    Connection *conn;    /* borrowed; NULL while capture is away */
    Pb__Report *report;  /* over that link, or NULL */
    int64_t reported_us; /* when it came, by this host's clock */
    uint64_t turn;       /* counts capture's links and attempts; what it was asked in an earlier one is lost */
    int64_t last_streamed_ms;
    LagTiming timing;
    uint64_t reviewed_epoch;   /* of its report, when the spokes' subscriptions were last looked at */
    uint64_t reviewed_request; /* the snapshot that was then asked for */
    VersionMismatch mismatch;

    uint64_t epoch; /* 0 until there is one, and with it an intake */
    RouteThread *thread;
    GError *failure;   /* of the intake */
    int64_t failed_ms; /* since when it has had one */
    bool failed_again; /* starting afresh did not help */
    Pb__Cut *cut;      /* the last that was routed, or NULL */
    uint64_t cut_sequence;
    GHashTable *trails; /* from a spoke's name to its Trail, or NULL */
    char **unfilled;    /* the labels of the tables that its row store lacks; may be NULL */

    Subscriber *feeds; /* for each spoke */
    Loading loading;
    ChangeCounts *tally;
} HubSource;

struct HubState {
    Loop *loop;
    const Config *first; /* borrowed: the one that the hub started on */
    Config *config;      /* the one in force */
    CheckpointStore *store;
    Pauses *holds;
    int64_t started_ms;
    uint64_t identity; /* random, and kept in its directory */
    char *snapshots_directory;
    HubSource *sources;
    size_t source_count;
    HubSpoke *spokes;
    size_t spoke_count;
    GHashTable *spokes_by_name;
    GQueue waiters;
    GQueue audits;
    GQueue inquiries;
    HubReload *reload; /* that is under way, or NULL */
    uint64_t last_retry_token;
    TaskPool *tasks;
    Alarm *review; /* wake it when anything has changed that a load or a waiter may depend on */
};

/* Opens the hub's state in `directory`, and starts each source's intake. `review` is called with the estate. */
HubState *hub_state_open(Loop *loop, const Config *config, const char *directory, void (*review)(void *hub),
                         GError **error);
/* Takes up a file with the same sources. Every HubSpoke and Feed moves. Spokes that are gone lose their pauses, and
 * their links are left to the caller. */
void hub_state_adopt(HubState *hub, const Config *config);
/* Once no link or request is left. */
void hub_state_close(HubState *hub);

/* NULL if the file has none of that name. */
HubSource *hub_state_source(const HubState *hub, const char *name);
HubSpoke *hub_state_spoke(const HubState *hub, const char *name);

/* Keeps the times that `status` needs. Call it whenever a capture has reported, or a link has come or gone. */
void hub_state_note_times(HubState *hub);
/* That agent speaks another protocol; or with NULL, it has been admitted. */
void hub_state_note_mismatch(HubState *hub, const Identity *agent, const GError *cause);
/* Has the agent try again if it has stopped. Returns the token that its report names if that try fails. */
uint64_t hub_state_ask_to_retry(HubState *hub, Connection *conn);

/* Drops all that is known of the source's epoch, and starts on this one. */
void source_begin_epoch(HubSource *source, uint64_t epoch);
/* Takes over the cut, which may be partial. */
void source_set_cut(HubSource *source, Pb__Cut *cut, uint64_t sequence);
/* Whether capture is connected and reads its source, so that it can be asked for marks and cuts. */
bool source_is_streaming(const HubSource *source);

/* Sets `*trail` to a reference to the spoke's trail, or to NULL if it cannot be served yet. Fails if the spoke is at
 * `after` and the source, though in the same epoch, has never come so far. */
MUST_CHECK bool source_find_trail(const HubSource *source, const HubSpoke *spoke, const Position *after, Trail **trail,
                                  GError **error);

/* Whether the spoke's last report is of this epoch, and at or past `sequence`. */
bool feed_has_reached(const HubSource *source, const Subscriber *feed, uint64_t sequence);
Consumer feed_consumer(const Subscriber *feed);

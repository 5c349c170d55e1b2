/* All that the hub knows of its sources and spokes. It belongs to the event loop's thread. Any file of hub/ may read
 * it, but each part is written only by its own module. */
#pragma once

#include "base/latch.h"
#include "base/task.h"
#include "hub/state/agent_state.h"
#include "hub/state/certificates.h"
#include "hub/state/other_hub.h"
#include "hub/state/pauses.h"
#include "hub/state/source_rules.h"

#include <stdatomic.h>

typedef struct HubState HubState;
typedef struct Pair Pair;

typedef struct {
    HubState *hub;
    Config *whole_config;       /* a reference to the one that added the source */
    const ConfigSource *config; /* in that */
    char *directory;
    ChangeCounts *counts;
    HubIngest *ingest; /* NULL unless it has a feed */
    bool has_capture;  /* false in a plain migration; then the rest stays unused */
    HubCapture capture;
    RoutingState routing;
    SourceRules rules;
    struct HubSnapshots *snapshots; /* hub/snapshot/snapshot_scheduler.c */
} HubSource;

typedef struct {
    /* Reads the configuration again, and checks what needs no database. */
    Config *(*read)(void *context, GError **error);
    void *read_context;
    /* As HubHost's. */
    bool (*check_source)(const Config *config, const ConfigSource *source, Latch *latch, GError **error);
    /* Switches to that configuration, which needs no restart. */
    void (*adopt)(void *context, const Config *config);
    void *adopt_context;
} ReloadHost;

struct HubState {
    Loop *loop;
    TaskPool *tasks;
    Alarm *review;             /* wake it after any change that a snapshot or a command may be waiting for */
    Alarm *resubscribe;        /* wake it when a spoke's waiting subscription may now succeed or fail */
    Alarm *check_certificates; /* hub/net/peers.c; wake it when a connected node may no longer be allowed */
    Alarm *check_duty;         /* hub/net/peers.c; each review wakes it */
    int64_t started_ms;
    uint64_t identity;   /* for Welcome.hub */
    uint64_t instance;   /* for Standing.instance */
    uint64_t last_token; /* hub/commands/; for retries and for the ends of feeds; it only grows */

    const Config *start_config; /* borrowed */
    Config *config;             /* as last reloaded */
    int lock_fd;
    char *snapshots_directory;
    CheckpointStore *store;
    HubCerts *certs;
    Pauses *pauses;
    Pair *pair; /* hub/pair/; NULL without a standby */
    OtherHub other;

    HubSource **sources; /* in the configuration's order */
    size_t source_count;
    GPtrArray *removed_sources; /* they are freed last, because threads and commands may still point to them */
    atomic_uint discarding;     /* how many of them still have files */
    HubSpoke **spokes;          /* in the configuration's order */
    size_t spoke_count;
    GHashTable *spokes_by_name; /* owns the spokes */
    GQueue requests;            /* hub/commands/operator_request.c */
    GHashTable *told_standings; /* hub/state/standing.c: from an agent's connection to what it was told last */
    ReloadHost reloader;        /* hub.c */
};

/* Opens the hub's directory, and starts to route each source. `review` is called with the HubState. */
HubState *hub_state_open(Loop *loop, const Config *config, void (*review)(void *hub), GError **error);
/* Spokes that `config` lacks are freed. Sources that it lacks are taken out of `sources`, and returned. The caller must
 * close the connections of both. It must then pass those sources to hub_source_discard(). */
GPtrArray *hub_state_reconfigure(HubState *hub, const Config *config);
/* Stops routing the source, and deletes its files on another thread. */
void hub_source_discard(HubSource *source);
bool hub_state_is_discarding(const HubState *hub);
/* Call this when no connection, command or snapshot is left. */
void hub_state_close(HubState *hub);

/* NULL if the configuration has none of that name. */
HubSource *hub_state_source(const HubState *hub, const char *name);
HubSpoke *hub_state_spoke(const HubState *hub, const char *name);
/* The spoke's progress in that source. Never NULL. */
Subscriber *hub_subscriber(const HubSource *source, const HubSpoke *spoke);

/* Whether the source has an agent of that role. */
bool hub_source_has_agent(const HubSource *source, Role role);
/* That agent's connection, or NULL. */
Connection *hub_source_connection(const HubSource *source, Role role);
/* Drops all that is known of the source's earlier epoch, and starts to route this one. */
void hub_source_begin_epoch(HubSource *source, uint64_t epoch);

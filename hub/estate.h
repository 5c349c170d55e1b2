/* What the hub knows of its sources and spokes. It belongs to the loop's thread, and is private to hub/. */
#pragma once

#include "base/task.h"
#include "hub/holds.h"
#include "hub/intake.h"
#include "hub/lag.h"
#include "hub/mismatch.h"
#include "hub/offers.h"
#include "hub/relay.h"
#include "trail/sender.h"

typedef struct Estate Estate;
typedef struct Reload Reload;

typedef struct {
    const ConfigSpoke *config;
    size_t index;
    Link *link; /* borrowed, like the sender; NULL while it is away */
    TrailSender *sender;
    int64_t left_ms; /* since when it is away; 0 while it is here */
    Mismatch mismatch;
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
} Feed;

/* A source's present or last snapshot. */
typedef struct {
    uint64_t snapshot;
    Pb__Purpose purpose;
    bool is_requested; /* and its cut has not come yet */
    bool is_outdated;  /* the spec has changed since */
    uint64_t asked_turn;
    Relay *relay;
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
    Estate *estate;
    const ConfigSource *config; /* as at the start */
    char *directory;
    Pb__Spec *spec;        /* as the file has it now */
    bool spec_is_in_force; /* at the last cut */
    bool is_prepared;      /* capture has been asked to prepare for that spec */
    bool is_untidy;        /* it may still publish tables that a change of spec has taken out */
    Proposing proposing;

    Link *link;          /* borrowed; NULL while capture is away */
    Pb__Report *report;  /* over that link, or NULL */
    int64_t reported_us; /* when it came, by this host's clock */
    uint64_t turn;       /* counts capture's links and attempts; what it was asked in an earlier one is lost */
    int64_t last_streamed_ms;
    Timing timing;
    uint64_t reviewed_epoch;   /* of its report, when the spokes' subscriptions were last looked at */
    uint64_t reviewed_request; /* the snapshot that was then asked for */
    Mismatch mismatch;

    uint64_t epoch; /* 0 until there is one, and with it an intake */
    Intake *intake;
    GError *failure;   /* of the intake */
    int64_t failed_ms; /* since when it has had one */
    bool failed_again; /* starting afresh did not help */
    Pb__Cut *cut;      /* the last that was routed, or NULL */
    uint64_t cut_sequence;
    GHashTable *trails; /* from a spoke's name to its Trail, or NULL */
    char **unseeded;    /* the labels of the tables that its row store lacks; may be NULL */

    Feed *feeds; /* for each spoke */
    Loading loading;
    Tally *tally;
} HubSource;

struct Estate {
    Loop *loop;
    const Config *first; /* borrowed: the one that the hub started on */
    Config *config;      /* the one in force */
    Store *store;
    Holds *holds;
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
    Reload *reload; /* that is under way, or NULL */
    uint64_t last_retry_token;
    TaskPool *tasks;
    Alarm *review; /* wake it when anything has changed that a load or a waiter may depend on */
};

/* Opens the hub's state in `directory`, and starts each source's intake. `review` is called with the estate. */
Estate *estate_open(Loop *loop, const Config *config, const char *directory, void (*review)(void *estate),
                    GError **error);
/* Takes up a file with the same sources. Every HubSpoke and Feed moves. Spokes that are gone lose their pauses, and
 * their links are left to the caller. */
void estate_adopt(Estate *estate, const Config *config);
/* Once no link or request is left. */
void estate_close(Estate *estate);

/* NULL if the file has none of that name. */
HubSource *estate_source(const Estate *estate, const char *name);
HubSpoke *estate_spoke(const Estate *estate, const char *name);

/* Keeps the times that `status` needs. Call it whenever a capture has reported, or a link has come or gone. */
void estate_note_times(Estate *estate);
/* That agent speaks another protocol; or with NULL, it has been admitted. */
void estate_note_mismatch(Estate *estate, const Identity *agent, const GError *cause);
/* Has the agent try again if it has stopped. Returns the token that its report names if that try fails. */
uint64_t estate_ask_to_retry(Estate *estate, Link *link);

/* Drops all that is known of the source's epoch, and starts on this one. */
void source_begin_epoch(HubSource *source, uint64_t epoch);
/* Takes over the cut. */
void source_set_cut(HubSource *source, Pb__Cut *cut, uint64_t sequence);
/* Whether capture is connected and reads its source, so that it can be asked for marks and cuts. */
bool source_is_streaming(const HubSource *source);

/* Sets `*trail` to a reference to the spoke's trail, or to NULL if it cannot be served yet. Fails if the spoke is at
 * `after` and the source, though in the same epoch, has never come so far. */
MUST_CHECK bool source_find_trail(const HubSource *source, const HubSpoke *spoke, const Position *after, Trail **trail,
                                  GError **error);

/* Whether the spoke's last report is of this epoch, and at or past `sequence`. */
bool feed_has_reached(const HubSource *source, const Feed *feed, uint64_t sequence);
Consumer feed_consumer(const Feed *feed);

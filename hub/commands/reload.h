/* Takes up a changed file. Each capture concerned first holds it against its source; only if none objects do they
 * prepare what it adds, and only then does the hub change anything. The rules change at a later cut
 * (hub/snapshot/snapshot_scheduler.h).
 *
 * A hub that starts on a changed file has captures prepare for it too, but cannot refuse it. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct {
    /* Reads the file and checks what needs no database. */
    Config *(*read)(void *context, GError **error);
    /* Borrows the configuration, which has the same sources, ports and trail settings. */
    void (*adopt)(void *context, const Config *config);
    void *context;
} ReloadHost;

/* Takes the place of one that is under way, unless this is a dry run. `link` is borrowed, and NULL for a signal. */
void reload_start(HubState *hub, const ReloadHost *host, Connection *conn, bool dry_run);
/* Gives up the one that was started over that link, or with NULL any. */
void reload_abandon(HubState *hub, const Connection *conn);

void reload_take_assessment(HubSource *source, Pb__Assessment *assessment);
void reload_review(HubState *hub);

/* Patroni drops every slot that its configuration does not name, when it finds that slot unused. */
#pragma once

#include "postgres/client/database.h"

typedef enum {
    PATRONI_KEEPS_SLOT, /* or the server does not run under Patroni */
    PATRONI_MAY_DROP_SLOT,
    PATRONI_DROPS_SLOT,
} PatroniVerdict;

/* Works on a replication connection too. */
MUST_CHECK bool patroni_check(Database *database, const char *slot, PatroniVerdict *verdict, GError **error);
/* Sets an error that describes a verdict other than PATRONI_KEEPS_SLOT. */
void patroni_describe(PatroniVerdict verdict, const char *slot, GError **error);
/* For the error about a slot that is gone. Adds a hint if Patroni may have dropped it. */
void patroni_hint_loss(Database *database, const char *slot, GError **error);

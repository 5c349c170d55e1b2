/* What a hub knows of the other hub in hub.address. Only hub/pair/ writes it. */
#pragma once

#include "config/config.h"
#include "proto/pair.pb-c.h"

typedef struct {
    const ConfigAddress *address; /* NULL while the hub cannot tell which of the two addresses is its own */
    Pb__HubReport *report;        /* NULL while it is not reachable */
    GError *cause;                /* why it was last not reachable, or NULL */
    int64_t left_ms;              /* since when; the hub's start if it has not been reached */
    bool goes_first;              /* decides between the hubs when nothing else does; true on exactly one */
    bool has_other_config;        /* it uses other tables, rules or spokes */
} OtherHub;

/* NULL if it is not reachable, or lacks that source. */
const Pb__SourceProgress *other_hub_source(const OtherHub *other, const char *source);
/* "the hub at ADDRESS", or "the other hub" if its address is not known. */
char *other_hub_words(const OtherHub *other);

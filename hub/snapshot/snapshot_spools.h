/* The temporary trails that lie ready for one spoke, until it takes them or passes their cuts. */
#pragma once

#include "trail/trail.h"

/* An array that discards what is removed from it. */
GPtrArray *spools_new(void);

/* `sequence` is its cut's. One that `is_kept` outlasts the spoke's absence, where there is room. */
void spools_add(GPtrArray *offers, uint64_t name, uint64_t sequence, Trail *trail, bool is_kept);
/* A reference, or NULL. */
Trail *spools_take(GPtrArray *offers, uint64_t name);

/* Discards those of that cut. */
void spools_withdraw(GPtrArray *offers, uint64_t snapshot);

typedef struct {
    uint64_t passed; /* the sequence that the spoke has reached */
    bool has_link;
    Consumer consumer;
    uint64_t kept_bytes; /* how much may be kept for it while it is away */
} SpoolReader;

/* Discards those that will not be taken. */
void spools_review(GPtrArray *offers, const SpoolReader *taker);

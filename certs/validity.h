/* The time during which a certificate is valid, in seconds since 1970. No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    DAY_SECONDS = 24 * 60 * 60,
    NODE_SECONDS = (5 * 365 + 1) * DAY_SECONDS,
};

typedef struct {
    int64_t from;
    int64_t until; /* 0 where there is no certificate */
} Validity;

int64_t validity_now(void);
/* Begins an hour ago, to allow for clocks that are behind, but not before `earliest`. */
Validity validity_lasting(int64_t seconds, int64_t earliest);
int64_t validity_seconds(Validity validity);

/* Whether it should be renewed: less than a third is left. */
bool validity_is_due(Validity validity, int64_t now);
/* Whether to warn: less than a quarter is left, and less than 90 days. */
bool validity_is_ending(Validity validity, int64_t now);

/* In UTC, as in 2030-01-31T12:00:00Z. */
char *validity_format(int64_t time);

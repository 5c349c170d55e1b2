/* A Pb__Status for people, and as JSON. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <jansson.h>
#include <stdbool.h>

/* Fits a screen or two: of very many spokes and notices, it shows the worst and counts the others. */
char *status_as_text(const Pb__Status *status);
json_t *status_as_json(const Pb__Status *status);
/* An array of a source's tables that have rows for no spoke. */
json_t *status_unrouted_json(const Pb__FeedStatus *source);
/* No role is stopped or offline, and no table has a problem. */
bool status_is_well(const Pb__Status *status);
/* The feed's, as PostgreSQL spells it. */
char *status_position(const Pb__FeedStatus *feed);

/* Puts into words what a Pb__Status shows to be wrong or worth knowing, with the remedies. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <glib.h>
#include <jansson.h>

typedef enum {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
} Severity;

typedef struct {
    Severity severity;
    const char *kind; /* one word, which like notices share */
    const char *role; /* NULL if it is about no agent */
    const char *name; /* of that agent; borrowed from the status */
    char *message;    /* printable, and with hints as an error has them */
} Notice;

/* An array that owns its Notices: the gravest first, and those of one role and kind together. */
GPtrArray *notices_of(const Pb__Status *status);
/* The same, as an array of objects. */
json_t *notices_as_json(const Pb__Status *status);

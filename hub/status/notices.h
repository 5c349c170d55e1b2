/* The notices of `status` and the dashboard: what is wrong or worth knowing, and how to fix it. No I/O. */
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
    const char *kind; /* one word, shared by similar notices */
    const char *role; /* NULL if it is not about an agent */
    const char *name; /* of that agent; borrowed from the status */
    char *message;    /* printable; has hints in the same form as an error */
} Notice;

/* An array that owns its Notices. The most severe come first, and those of one role and kind are together. */
GPtrArray *notices_of(const Pb__Status *status);
/* The same, as an array of objects. */
json_t *notices_as_json(const Pb__Status *status);

/* What kind of value a column holds, in terms that every database has. Values travel as PostgreSQL prints them, and the
 * logical type tells a driver how to read that text. */
#pragma once

#include "proto/plan.pb-c.h"

typedef enum {
    LOGICAL_OTHER, /* arrays, JSON, ranges and the like: only the text is known */
    LOGICAL_BOOLEAN,
    LOGICAL_INTEGER,
    LOGICAL_DECIMAL,
    LOGICAL_FLOAT,
    LOGICAL_STRING, /* also a UUID, or the label of an enum */
    LOGICAL_BINARY,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_TIMESTAMP_WITH_ZONE,
} LogicalType;

/* A domain has the logical type of its base type. */
LogicalType logical_type_of(const Pb__Column *column);

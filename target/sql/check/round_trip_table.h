/* Proves one type in a scratch table, with the code that a spoke uses to describe, write and read its tables. */
#pragma once

#include "target/sql/check/round_trip_samples.h"
#include "target/sql/session/sql_target.h"

typedef struct {
    const char *source_type;
    char *target_type;
    unsigned tried;   /* values */
    unsigned refused; /* not tried, because a spoke would refuse them */
    bool is_exact;
} RoundTrip;

/* Creates the table and drops it. Sets all of `result`, also if it fails. */
MUST_CHECK bool round_trip_prove(SqlTarget *target, const SampleType *type, RoundTrip *result, GError **error);

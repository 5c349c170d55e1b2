/* `trailhub check --round-trip`: proves on a SQL target that the values of each type come back as they were written. */
#pragma once

#include "target/check/target_check.h"
#include "target/sql/check/round_trip_table.h"

/* Returns a RoundTrip for each type that was tried. Each failure is also an error in the report. Blocks. */
GArray *round_trip_run(const Config *config, const TargetReport *report);

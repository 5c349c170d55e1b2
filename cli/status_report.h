/* A Pb__Status for people, and as JSON. No I/O. */
#pragma once

#include "proto/link.pb-c.h"

#include <stdbool.h>

char *status_as_text(const Pb__Status *status);
char *status_as_json(const Pb__Status *status);
/* No role is stopped or offline, and no table has a problem. */
bool status_is_well(const Pb__Status *status);

/* Warns of each foreign key by which a spoke may hold rows whose parents it lacks. No I/O. */
#pragma once

#include "capture/inspection.h"

void inspect_parents(Inspection *inspection);

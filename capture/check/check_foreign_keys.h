/* Warns of each foreign key by which a spoke may hold rows whose parents it lacks. No I/O. */
#pragma once

#include "capture/check/source_report.h"

void check_foreign_keys(SourceReport *report);

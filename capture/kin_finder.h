/* Ties each table that has `follow` or `referenced_by` to its givers, by the source's foreign keys. No I/O. */
#pragma once

#include "capture/survey.h"

/* Last in a survey: sets the tables' kin and ranks. One that cannot be tied, or whose giver is at fault, gets a fault.
 */
void kin_find(Survey *survey);

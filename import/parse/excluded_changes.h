/* EXCLUDEUSER, EXCLUDETAG and their like. Most only keep GoldenGate from capturing what its own Replicats wrote, which
 * takes no row from a site. Others hide an application's changes, such as those of a job that deletes old rows. */
#pragma once

#include "import/parse/switches.h"

/* Has a reason if the TRANLOGOPTIONS or EXCLUDETAG at `statement` may hide an application's changes. `login` is the
 * process's own user or alias, or NULL. */
PrmObstacle excluded_changes_obstacle(Arena *arena, const PrmToken *statement, const char *login);

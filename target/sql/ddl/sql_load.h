/* The TargetDriver's calls that fill a table of a SQL target, or accept one that the operator has filled. */
#pragma once

#include "target/target.h"

RowSink *sql_load(Target *target, const LoadRequest *request, GError **error);
MUST_CHECK bool sql_end_load(Target *target, bool is_complete, GError **error);
MUST_CHECK bool sql_adopt(Target *target, const TargetTable *table, GError **error);

/* The TargetDriver's calls for `verify` on a SQL target. */
#pragma once

#include "target/target.h"

MUST_CHECK bool sql_scan(Target *target, const TargetTable *table, RowVisitor visit, void *context, GError **error);
RowSink *sql_compare(Target *target, const TargetTable *table, const CompareRequest *request, GError **error);

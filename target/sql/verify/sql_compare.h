/* Compares a table of a SQL target with the rows that it should have, and repairs it. */
#pragma once

#include "target/target.h"

RowSink *sql_compare(Target *target, const TargetTable *table, const CompareRequest *request, GError **error);

/* What a spoke is asked to compare, and the hub's part of what the operator is told of it. No I/O. */
#pragma once

#include "proto/message.h"

/* Indexes into a plan's tables. */
typedef struct {
    size_t first;
    size_t end;
} TableRange;

/* NULL if none of those tables can be replicated. */
Pb__Load *verify_result_load(const char *spoke, const Pb__Plan *plan, TableRange range);
/* Adds the names, the vars and the rules, and names each table that the spoke has not answered for. `plan` may be NULL
 * if the comparison has a problem. */
void verify_result_complete(Pb__Comparison *comparison, const char *source, const char *spoke, const Pb__Plan *plan,
                            TableRange range);

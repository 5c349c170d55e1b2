/* Why a table needs to be copied again. The role that finds the reason gives its code, and the spoke logs it. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>

#define RULE_FAILED_REASON "its rule cannot be evaluated for a row"

/* A constant text in which "it" is the table. */
const char *load_reason_text(Pb__LoadReason reason);
/* The same, followed by `detail` unless that is NULL or empty. The detail names the table or type at fault, say. */
char *load_reason_describe(Pb__LoadReason reason, const char *detail);
/* Logs that `tables` are copied again, and why. */
void load_reason_log(const char *who, const char *tables, Pb__LoadReason reason, const char *detail);

/* Does nothing if the table has a reason already, or for NO_LOAD. */
void table_request_load(Pb__Table *table, Pb__LoadReason reason, const char *anchor);
void record_write_needs_load(GString *out, uint32_t table, Pb__LoadReason reason, const char *anchor);

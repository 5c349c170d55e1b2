/* A row's values, for people and for JSON. */
#pragma once

#include "cli/common/json.h"
#include "proto/plan.pb-c.h"
#include "proto/value.h"

/* A string in UTF-8, or null. `encoding` is the value's, as PostgreSQL names it; what cannot be converted from that
 * gets replacement characters. */
json_t *value_json(const Value *value, const char *encoding);
/* Such a string or null as SQL would quote it, but a plain number without quotes, and only the ends of a long text. */
void value_append(GString *text, const json_t *value);
/* Appends "a = 1, b = 'x'" for an object of those. */
void values_append(GString *text, json_t *row);
/* An object with those of a row's values that are not absent. */
json_t *values_json(const Pb__Table *table, const Value *row);

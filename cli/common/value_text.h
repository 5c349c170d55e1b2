/* A row's values, for people and for JSON. */
#pragma once

#include "cli/common/json.h"
#include "proto/plan.pb-c.h"
#include "proto/value.h"

/* A string in UTF-8, or null. `encoding` is PostgreSQL's name for the value's encoding. Bytes that cannot be
 * converted become replacement characters. */
json_t *value_json(const Value *value, const char *encoding);
/* Appends such a value as an SQL literal. A number has no quotes, and a long text loses its middle. */
void value_append(GString *text, const json_t *value);
/* Appends "a = 1, b = 'x'" for an object of such values. */
void values_append(GString *text, json_t *row);
/* An object with a member for each value that is not absent. */
json_t *values_json(const Pb__Table *table, const Value *row);

/* A spoke's values for the vars that a rule names, as written in the configuration. */
#pragma once

#include "proto/plan.pb-c.h"
#include "routing/parse/syntax.h"

/* Fails unless every spoke has every var of the rule, as a list or a single value as the rule uses it. */
MUST_CHECK bool vars_check(const Syntax *syntax, Pb__Spoke *const *spokes, size_t spoke_count, GError **error);

/* Whether the rule names vars, and the spoke has none of them. */
bool vars_are_all_missing(const Syntax *syntax, const Pb__Spoke *spoke);

/* How many values `spoke` has for the var that `node` names: 0 if it lacks the var. */
size_t var_count(const Node *node, const Pb__Spoke *spoke);
/* One of those values, or NULL for a null. */
const char *var_value(const Node *node, const Pb__Spoke *spoke, size_t index);

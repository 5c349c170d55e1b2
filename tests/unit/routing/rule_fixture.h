/* A table, spokes and rows for tests of rules, written as short strings.
 *
 * The table has the columns id (bigint), n (integer), small (smallint), zone (text, ordered by bytes), town (varchar,
 * linguistic), "Mixed Case" (a domain over text), loose (nondeterministic), price (numeric), ratio (real), weight
 * (double precision), code (char(4)), flag, uuid, day, stamp, instant (timestamptz), level (the enum grade: low, mid,
 * high) and json. Constants other than bigints must be written as PostgreSQL prints them.
 * Spokes are written "shard=0 zones=[n,s]; shard=1 zones=[]" and are named s0, s1 and so on. A row is written
 * "id=1 zone=n"; other columns are null. A value of ~ is null, and one of ? is absent. In a row, ^ is a space. */
#pragma once

#include "routing/compile/compiled_rule.h"

typedef struct {
    Pb__Spoke **spokes;
    size_t count;
    GPtrArray *parts;
} TestSpokes;

TestSpokes *test_spokes_new(const char *description);
void test_spokes_free(TestSpokes *spokes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestSpokes, test_spokes_free)

CompiledRule *test_rule_compile(const char *rule, const char *spokes, GError **error);
/* The most spokes that any row is evaluated for, or goes to. */
uint32_t test_rule_max_spokes(const char *rule, const char *spokes);
MUST_CHECK bool test_rule_match(CompiledRule *compiled, const char *row, SpokeSet *set);

/* `expected` lists the spokes' indexes, such as "0 2", or is "fails". */
void assert_routed(const char *rule, const char *spokes, const char *row, const char *expected);
/* `expected` is "true", "false", "null" or "fails". */
void assert_truth(const char *rule, const char *row, const char *expected);
/* `expected` is a part of the message, or of its hint. */
void assert_rule_refused(const char *rule, const char *spokes, const char *expected);

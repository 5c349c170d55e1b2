/* One table's rule, compiled for all spokes at once. It finds the spokes of a row. No I/O. */
#pragma once

#include "base/error.h"
#include "plan/load_reason.h"
#include "proto/value.h"
#include "routing/compile/constant_reader.h"
#include "routing/compile/spoke_set.h"

/* Not thread-safe. Keeps no pointer to what it was compiled from. */
typedef struct CompiledRule CompiledRule;

/* Checks what can be checked without the source: that `rule` parses, and that each spoke has the vars that it names,
 * each as a list or a single value as the rule needs. The spoke `otherwise` may lack all of them. Fails with
 * ERROR_CONFIG. */
MUST_CHECK bool rule_check(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count,
                           GError **error);

/* Fills `hashes`, one for each spoke, from the rule's tokens and that spoke's values of the vars that it names. White
 * space, the case of keywords and other spokes' vars make no difference. The hash of the spoke `otherwise` includes all
 * the others. */
void rule_hashes(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count,
                 uint64_t *hashes);

/* Compiles the table's `where`. An empty one sends every row to every spoke. The spoke `otherwise` gets the rows that
 * match no spoke. Fails with the reader's error, or with ERROR_CONFIG for a rule that is wrong or cannot be evaluated
 * exactly. */
CompiledRule *rule_compile(const Pb__Table *table, Pb__Spoke *const *spokes, size_t spoke_count,
                           const ConstantReader *reader, GError **error);
/* Takes NULL too. */
void compiled_rule_free(CompiledRule *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledRule, compiled_rule_free)

/* The indexes of the columns that the rule reads, ascending. */
const uint32_t *rule_columns(const CompiledRule *compiled, size_t *count);
/* Sets `is_payload` in the columns of the table that the rule was compiled for. */
void rule_mark_payload(const CompiledRule *compiled, Pb__Table *table);

/* Finds the spokes of `row`, of which it reads only rule_columns(). The set stays valid during the next call, so that
 * the sets of an old and a new row can be compared. Does not allocate, except for a numeric that is longer than any
 * before.
 *
 * Returns false if a value is absent or not in canonical form, if PostgreSQL would raise an error such as a division by
 * zero, or if the rule needs the order of an enum label that the plan lacks. */
MUST_CHECK bool rule_match(CompiledRule *compiled, const Value *row, SpokeSet *set);

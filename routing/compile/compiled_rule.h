/* One table's rule, compiled for all spokes at once: from a row to the spokes that it belongs on. No I/O. */
#pragma once

#include "base/error.h"
#include "plan/load_reason.h"
#include "proto/value.h"
#include "routing/compile/spoke_set.h"

/* Gives the text that the source prints for `spelling` read as `type` (a name that can follow `::` under an empty
 * search_path), or NULL and an error. The text is borrowed, and lives at least until rule_compile() returns. */
typedef struct {
    const char *(*read)(void *context, const char *type, const char *spelling, GError **error);
    void *context;
} ConstantReader;

/* Not thread-safe. Keeps no pointer to what it was compiled from. */
typedef struct CompiledRule CompiledRule;

/* What can be told without the source: that `rule` parses, and that each spoke has the vars that it names, as lists or
 * single values as it uses them. The spoke `otherwise`, if that is not empty, may lack them all. Fails with
 * ERROR_CONFIG. */
MUST_CHECK bool rule_check(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count,
                           GError **error);

/* Fills `hashes`, one for each spoke, with a hash of the rule's words and of that spoke's values for the vars that it
 * names. White space, the letter case of keywords and other spokes' vars do not change it, and neither does a later
 * release: targets store it. An empty rule is allowed. The hash of the spoke `otherwise` takes in all the others. */
void rule_hashes(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count,
                 uint64_t *hashes);

/* Compiles `table->routing->where`; an empty one sends every row to every spoke, and `table->routing->otherwise` gets
 * those that match none. Fails with ERROR_CONFIG for a rule that is wrong or cannot be evaluated exactly, or with the
 * reader's error. */
CompiledRule *rule_compile(const Pb__Table *table, Pb__Spoke *const *spokes, size_t spoke_count,
                           const ConstantReader *reader, GError **error);
/* Takes NULL too. */
void compiled_rule_free(CompiledRule *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledRule, compiled_rule_free)

/* The indexes of the columns that the rule reads, ascending. */
const uint32_t *rule_columns(const CompiledRule *compiled, size_t *count);
/* Sets `is_payload` in the columns of the table that they were compiled for. */
void rule_mark_payload(const CompiledRule *compiled, Pb__Table *table);

/* Finds the spokes of `row`, of which only rule_columns() are read. The set is valid until the second call after
 * this one, so that an update's old and new sets can be compared. Allocates only to compute a longer numeric than ever
 * before. Returns false, rather than guess, if a value is absent or not in canonical form, if PostgreSQL would raise an
 * error (a remainder by zero), or if the rule needs the order of an enum label that the table's description lacks. */
MUST_CHECK bool rule_match(CompiledRule *compiled, const Value *row, SpokeSet *set);

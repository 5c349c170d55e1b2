#include "hub/state/source_rules.h"

#include "plan/capture_config.h"

void source_rules_open_pending(SourceRules *rules, const char *path)
{
    rules->pending = pending_rules_open(path);
}

void source_rules_clear(SourceRules *rules)
{
    g_clear_pointer(&rules->pending, pending_rules_free);
    message_free(rules->spec);
}

void source_rules_set_spec(SourceRules *rules, Pb__Spec *spec, const Pb__Cut *cut)
{
    rules->version += rules->spec != NULL && !message_equal(rules->spec, spec);
    message_free(rules->spec);
    rules->spec = spec;
    if (rules->pending != NULL) {
        pending_rules_set_spec(rules->pending, spec_digest(spec));
    }
    source_rules_take_cut(rules, NULL, cut);
}

void source_rules_leave_to_other_hub(SourceRules *rules, const Pb__Cut *cut)
{
    pending_rules_withdraw(rules->pending);
    source_rules_take_cut(rules, NULL, cut);
}

static bool lacks_a_table(const Pb__Plan *plan, const Pb__Plan *before)
{
    g_autoptr(GHashTable) tables = tables_by_label(plan);

    for (size_t i = 0; i < before->n_tables; i++) {
        if (index_in(tables, before->tables[i]->label) < 0) {
            return true;
        }
    }
    return false;
}

static bool has_spec(const Pb__Cut *cut)
{
    return cut != NULL && cut->plan->spec != NULL;
}

/* Two hubs may have the same rules in files of other names. */
static bool compare_with_pending(SourceRules *rules, const Pb__Cut *last, const Pb__Cut *next)
{
    const uint64_t digest = spec_digest(next->plan->spec);

    pending_rules_take_cut(rules->pending, has_spec(last) ? spec_digest(last->plan->spec) : 0, digest);
    rules->keeps_others = pending_rules_must_keep(rules->pending, digest);
    return pending_rules_match(rules->pending, digest);
}

void source_rules_take_cut(SourceRules *rules, const Pb__Cut *last, const Pb__Cut *next)
{
    const bool was_own = rules->in_force && !rules->keeps_others;

    rules->keeps_others = false;
    const bool is_own = has_spec(next) && (rules->pending != NULL ? compare_with_pending(rules, last, next)
                                                                  : message_equal(next->plan->spec, rules->spec));
    rules->in_force = is_own || rules->keeps_others;
    if (last != NULL && !was_own && is_own && lacks_a_table(next->plan, last->plan)) {
        rules->has_removed_tables = true;
    }
}

void source_rules_set_prepared(SourceRules *rules)
{
    rules->is_prepared = true;
}

void source_rules_propose(SourceRules *rules, Connection *capture, Pb__Proposal__Step step, Pb__Spec *spec)
{
    Pb__Proposal proposal = PB__PROPOSAL__INIT;

    proposal.token = rules->token = spec != NULL ? token_new() : 0;
    proposal.step = rules->step = step;
    proposal.spec = spec;
    proposal.former = step == PB__PROPOSAL__STEP__COUNT ? rules->spec : NULL;
    rules->is_automatic = false;
    CONNECTION_SEND(capture, PROPOSAL, proposal, &proposal);
}

void source_rules_review(SourceRules *rules, Connection *capture)
{
    if (rules->token == 0 &&
        (rules->in_force ? rules->has_removed_tables && !rules->keeps_others : !rules->is_prepared)) {
        source_rules_propose(
            rules, capture, rules->in_force ? PB__PROPOSAL__STEP__UNPUBLISH : PB__PROPOSAL__STEP__PREPARE, rules->spec);
        rules->is_automatic = true;
    }
}

void source_rules_end_proposal(SourceRules *rules, bool is_answered)
{
    rules->token = 0;
    if (is_answered && rules->is_automatic) {
        rules->is_prepared = true;
        rules->has_removed_tables &= rules->step != PB__PROPOSAL__STEP__UNPUBLISH;
    }
}

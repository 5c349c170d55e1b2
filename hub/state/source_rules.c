#include "hub/state/source_rules.h"

#include "plan/capture_config.h"

void source_rules_set_spec(SourceRules *rules, Pb__Spec *spec, const Pb__Cut *cut)
{
    rules->version += rules->spec != NULL && !message_equal(rules->spec, spec);
    message_free(rules->spec);
    rules->spec = spec;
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

void source_rules_take_cut(SourceRules *rules, const Pb__Cut *last, const Pb__Cut *next)
{
    const bool was_in_force = rules->in_force;

    rules->in_force = next != NULL && next->plan->spec != NULL && message_equal(next->plan->spec, rules->spec);
    if (last != NULL && !was_in_force && rules->in_force && lacks_a_table(next->plan, last->plan)) {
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
    if (rules->token == 0 && (rules->in_force ? rules->has_removed_tables : !rules->is_prepared)) {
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

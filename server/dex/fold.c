// Pass `fold`: a branch whose outcome is known becomes a jump or goes, with what only fed it.
//
//     sget-boolean v0, Flags.DEBUG
//     if-eqz v0, :quiet              =>    goto :quiet
//
// An instruction that has an effect (a class initializer, a null check, a trap) stays and still
// supplies its constant. Time is linear in the method, by the engine's budget.
#include "dex/describe.h"
#include "dex/passes.h"
#include "dex/prospects.h"

// ART narrows a register after instance-of, but only from some types, and from null to anything.
// If folding changes which types reach the test, code that verified before might not.
static bool may_upset_verifier(const dex_body *body, const dex_analysis *analysis) {
    const flow_solution *solution = &analysis->solution;
    const bool *thinned = flow_find_thinned(solution);
    for (uint32_t i = 0; i + 1 < body->count; i++)
        if (dex_branches_on_type_test(body, i, i + 1) && !body->instructions[i + 1].was_target &&
            flow_statement_runs(solution, dex_statement_of(i)) && thinned[analysis->handle[i]] &&
            flow_sole_edge(solution, analysis->handle[i + 1], 2) == NO_INDEX)
            return true;
    return false;
}

static void apply_to_branch(dex_body *body, uint32_t i, const dex_analysis *analysis) {
    dex_instruction *instruction = &body->instructions[i];
    dex_targets targets = dex_targets_of(body, i);
    uint32_t first = analysis->handle[i];
    uint32_t taken = flow_sole_edge(&analysis->solution, first, targets.count + 1);
    if (taken != NO_INDEX) {
        instruction->fate = taken ? DEX_JUMPS : DEX_SKIPPED;
        instruction->target = taken ? targets.items[taken - 1] : NO_INDEX;
        body->branches_folded++;
        return;
    }
    // A switch on a range keeps its table, but the cases outside the range let go of their code.
    for (uint32_t k = 0; k < targets.count; k++)
        if (!analysis->solution.edge_taken[first + 1 + k])
            targets.items[k] = i + 1;
}

static void apply_loads(const dex_code *code, const dex_analysis *analysis) {
    for (uint32_t k = 0; k < analysis->loads.count; k++) {
        uint32_t i = analysis->loads.items[k];
        dex_instruction *instruction = &code->body->instructions[i];
        int32_t value = 0;
        instruction->loads =
            instruction->fate == DEX_KEPT && dex_assumed_load(code, code->body, i, &value);
        instruction->target = (uint32_t)value;
        if (instruction->loads && flow_statement_is_pure(&analysis->solution, dex_statement_of(i)))
            instruction->fate = DEX_REPLACED;
    }
}

// The call stays, to throw what it always did. The verifier cannot know that it never returns, so
// a jump back to it stands in for what followed.
static void apply_failing_calls(dex_body *body, const dex_analysis *analysis) {
    for (uint32_t k = 0; k < analysis->failing_calls.count; k++) {
        uint32_t call = analysis->failing_calls.items[k];
        if (!flow_statement_runs(&analysis->solution, dex_statement_of(call)))
            continue;
        body->instructions[call + 1].fate = DEX_JUMPS;
        body->instructions[call + 1].target = call;
        body->instructions[call + 1].loads = false;
    }
}

void dex_fold_anyway(task *t, dex_code *code) {
    t->counters[COUNTER_METHODS_ANALYZED]++;
    dex_body decoded = dex_decode(t, code);
    const dex_analysis *analysis = dex_analyze(t, code, &decoded, false);
    if (!analysis->solution.edges_ruled_out && !analysis->loads.count &&
        !analysis->failing_calls.count)
        return;
    if (code->traits & DEX_HAS_INSTANCE_OF && may_upset_verifier(&decoded, analysis)) {
        t->counters[COUNTER_METHODS_KEPT_FOR_VERIFIER]++;
        return;
    }
    dex_body *body = dex_begin_edit(t, code, &decoded);
    if (!body)
        return;
    const bool *spent = flow_find_spent(&analysis->solution);
    for (uint32_t i = 0; i < body->count; i++) {
        dex_role role = dex_opcode_at(body, i)->role;
        if (!flow_statement_runs(&analysis->solution, dex_statement_of(i)))
            continue;
        if (role == DEX_IF || role == DEX_SWITCH)
            apply_to_branch(body, i, analysis);
        else if (spent[dex_statement_of(i)])
            body->instructions[i].fate = DEX_SKIPPED;
    }
    apply_loads(code, analysis);
    apply_failing_calls(body, analysis);
    t->work += body->count + body->cases.count;
}

bool dex_try_fold(task *t, dex_code *code, index_vector *open) {
    bool may_change = code->traits & DEX_HAS_BRANCH || code->scope->assumed_fields ||
                      code->scope->assumed_methods;
    if (!may_change || code->traits & DEX_FROZEN || code->has_nothing_to_fold ||
        !dex_scan_prospects(t, code, open).branch)
        return true;
    if (open && open->count)
        return false;
    dex_fold_anyway(t, code);
    return true;
}

void dex_fold(task *t, dex_code *code) {
    dex_try_fold(t, code, NULL);
}

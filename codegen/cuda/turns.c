#include "codegen/cuda/turns.h"

#include <string.h>

void aotc_cuda_take_turns(aotc_cuda_printer *p, const aotc_cuda_loop *loop, aotc_cuda_share share,
                          aotc_cuda_turns *out_turns)
{
    *out_turns = (aotc_cuda_turns){share.count, aotc_cuda_loop_variables(loop)};
    const char *type = aotc_cuda_counter_type(loop->rounds);
    for (int turn = 0; turn < share.count; turn++) {
        aotc_extent ahead = aotc_extent_mul(share.step, turn);
        unsigned round =
            aotc_cuda_define(p, type, "t%u + %s", share.first, AOTC_CUDA_EXTENT(p->kernel, ahead));
        if (!aotc_extent_at_most(aotc_extent_add(share.first_end, ahead), loop->rounds)) {
            aotc_extent_text end = aotc_cuda_name_extent(p->kernel, loop->rounds);
            out_turns->exists[turn] = aotc_cuda_define(p, "bool", "t%u < %s", round, end.text);
            round = aotc_cuda_define(p, type, "t%u ? t%u : %s - 1", out_turns->exists[turn], round,
                                     end.text);
        }
        aotc_cuda_scope outside = aotc_cuda_fork_scope(p);
        aotc_cuda_bind(p, loop, round);
        out_turns->scopes[turn] = p->scope;
        p->scope = outside;
    }
}

aotc_cuda_scope aotc_cuda_enter_turn(aotc_cuda_printer *p, aotc_cuda_turns *turns, int turn)
{
    aotc_cuda_scope outside = p->scope;
    p->scope = turns->scopes[turn];
    p->scope.exists = turns->exists[turn];
    for (uint32_t id = 0; id < p->nest->flat.body.term_count; id++) {
        if (outside.names[id][0] && !(p->terms[id].vars & turns->vars))
            memmove(p->scope.names[id], outside.names[id], sizeof outside.names[id]);
    }
    return outside;
}

void aotc_cuda_load_turns_early(aotc_cuda_printer *p, aotc_cuda_turns *turns)
{
    for (int turn = 0; turn < turns->count; turn++) {
        aotc_cuda_scope outside = aotc_cuda_enter_turn(p, turns, turn);
        aotc_cuda_load_early(p);
        p->scope = outside;
    }
}

void aotc_cuda_store_turns(aotc_cuda_printer *p, aotc_cuda_turns *turns)
{
    aotc_cuda_hoist(p, p->nest->value, turns->vars);
    for (int turn = 0; turn < turns->count; turn++) {
        aotc_cuda_scope outside = aotc_cuda_enter_turn(p, turns, turn);
        aotc_cuda_evaluate_lanes(p, p->nest->value);
        p->scope = outside;
    }
    for (int turn = 0; turn < turns->count; turn++) {
        aotc_cuda_scope outside = aotc_cuda_enter_turn(p, turns, turn);
        aotc_cuda_begin_if(p, turns->exists[turn]);
        aotc_cuda_store(p);
        aotc_cuda_end_if(p, turns->exists[turn]);
        p->scope = outside;
    }
}

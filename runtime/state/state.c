/* The calls of aotc/state.h that need no instance. */
#include "runtime/state/state.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/plan/plan.h"

aotc_status aotc_state_create(const aotc_plan *plan, aotc_state **out, aotc_diag *diag)
{
    if (out)
        *out = NULL;
    if (!plan || !out)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "a state needs a plan and a place to be put");
    size_t count = aotc_plan_state_count(plan);
    if (count == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "the plan has no state; compile it with --state INPUT=OUTPUT");
    aotc_state *state = calloc(1, sizeof *state + count * sizeof *state->stores);
    if (!state)
        return aotc_out_of_memory(diag);
    state->plan = (aotc_plan *)plan;
    state->count = count;
    atomic_fetch_add(&state->plan->holders, 1);
    atomic_init(&state->holders, 1);
    for (size_t i = 0; i < count; i++) {
        aotc_store *store = &state->stores[i];
        store->signature = (aotc_signature){.name = aotc_plan_state_input(plan, i)->name,
                                            .tensor = &store->tensor};
    }
    aotc_state_reset(state);
    *out = state;
    return AOTC_OK;
}

void aotc_state_release(aotc_state *state)
{
    if (!state || atomic_fetch_sub(&state->holders, 1) > 1)
        return;
    for (size_t i = 0; i < state->count; i++) {
        free(state->stores[i].held.start);
        free(state->stores[i].next.start);
    }
    aotc_plan_release(state->plan);
    free(state);
}

void aotc_state_reset(aotc_state *state)
{
    if (state)
        state->last_instance = NULL;
    for (size_t i = 0; state && i < state->count; i++) {
        const aotc_signature *input = aotc_plan_state_input(state->plan, i);
        aotc_plan_tensor least = {.dtype = input->tensor->dtype, .rank = input->tensor->rank};
        for (size_t axis = 0; axis < least.rank; axis++)
            least.dims[axis] = aotc_signature_axis_least(input, axis);
        aotc_store_describe(&state->stores[i], &least);
        state->stores[i].is_blank = true;
    }
}

/* So that new contents can go to `held` without fail, finds them a block in `next` if need be. */
static aotc_status prepare_store(aotc_store *store, size_t bytes, aotc_diag *diag)
{
    return store->held.bytes >= bytes ? AOTC_OK : aotc_store_reserve(&store->next, bytes, diag);
}

/* Returns where the elements go. */
static void *renew_store(aotc_store *store, const aotc_plan_tensor *tensor)
{
    aotc_store_describe(store, tensor);
    store->is_blank = false;
    if (store->held.bytes < store->signature.bytes) {
        free(store->held.start);
        store->held = store->next;
        store->next = (aotc_store_block){0};
    }
    return store->held.start;
}

aotc_status aotc_state_copy(aotc_state *to, const aotc_state *from, aotc_diag *diag)
{
    if (!to || !from || to->plan != from->plan)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "a copy needs two states of one loaded plan");
    if (to == from)
        return AOTC_OK;
    to->last_instance = NULL;
    for (size_t i = 0; i < to->count; i++)
        AOTC_TRY(prepare_store(&to->stores[i], from->stores[i].signature.bytes, diag));
    for (size_t i = 0; i < to->count; i++) {
        aotc_store_read(&from->stores[i], renew_store(&to->stores[i], &from->stores[i].tensor));
        to->stores[i].is_blank = from->stores[i].is_blank;
    }
    return AOTC_OK;
}

static aotc_status check_store_index(const aotc_state *state, size_t index, aotc_diag *diag)
{
    if (!state)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the state is NULL");
    if (index >= state->count)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no tensor %zu: the state has %zu",
                         index, state->count);
    return AOTC_OK;
}

aotc_status aotc_state_set(aotc_state *state, size_t index, aotc_dtype dtype, size_t rank,
                           const int64_t *shape, const void *data, aotc_diag *diag)
{
    AOTC_TRY(check_store_index(state, index, diag));
    aotc_store *store = &state->stores[index];
    aotc_plan_tensor tensor = {.dtype = dtype};
    uint64_t bytes = 0;
    AOTC_TRY(aotc_shapes_admit(state->plan->programs, aotc_plan_input_count(state->plan) + index,
                               rank, shape, &tensor, &bytes, diag));
    if (!data && bytes > 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the data for state '%s' is NULL",
                         store->signature.name);
    AOTC_TRY(prepare_store(store, bytes, diag));
    state->last_instance = NULL;
    void *elements = renew_store(store, &tensor);
    if (bytes > 0)
        memcpy(elements, data, bytes);
    return AOTC_OK;
}

const aotc_signature *aotc_state_signature(const aotc_state *state, size_t index)
{
    return state && index < state->count ? &state->stores[index].signature : NULL;
}

aotc_status aotc_state_get(const aotc_state *state, size_t index, void *data, size_t capacity,
                           aotc_diag *diag)
{
    AOTC_TRY(check_store_index(state, index, diag));
    const aotc_signature *signature = &state->stores[index].signature;
    if ((data ? capacity : 0) < signature->bytes)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "state '%s' needs %zu bytes, and its buffer has %zu", signature->name,
                         signature->bytes, data ? capacity : 0);
    aotc_store_read(&state->stores[index], data);
    return AOTC_OK;
}

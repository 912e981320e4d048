/* Library plans and graphs hold sizes and addresses, so there are some for each size. A fixed shape
 * set gets them when the instance is made. An open one keeps those of its latest sizes. */
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/state.h"
#include "runtime/tables/tables.h"

enum {
    MOST_VARIANTS = 64 /* of one shape set */
};

static size_t symbol_bytes(const aotc_cuda_state *state)
{
    return state->instance->program->counts[AOTC_SECTION_SYMBOLS] * sizeof(int64_t);
}

static void destroy_variant(aotc_cuda_calls *calls, aotc_cuda_state *state,
                            const aotc_cuda_set *set, aotc_variant **place)
{
    aotc_variant *variant = *place;
    *place = variant->next;
    aotc_cuda_release_graphs(calls, variant);
    for (uint32_t i = 0; i < state->instance->sets[set - state->sets].record->steps.count; i++) {
        if (variant->products[i])
            variant->products[i]->destroy(calls, variant->products[i]);
    }
    free(variant->products);
    free(variant);
    state->placed = NULL;
}

static void destroy_variants(aotc_cuda_calls *calls, aotc_cuda_state *state, bool open,
                             const aotc_variant *spared)
{
    state->instance->last_state = NULL; /* its caches go with the room */
    for (uint32_t i = 0; i < state->instance->plan->set_count; i++) {
        aotc_variant **place = &state->sets[i].variants;
        if (spared && *place == spared)
            place = &(*place)->next;
        while (*place && aotc_program_is_open(&state->instance->sets[i]) == open)
            destroy_variant(calls, state, &state->sets[i], place);
    }
}

void aotc_cuda_drop_variants(aotc_cuda_calls *calls, aotc_cuda_state *state, bool open)
{
    destroy_variants(calls, state, open, NULL);
    aotc_room_release(calls, open ? &state->open_room : &state->fixed_room);
}

static bool add_variant(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_instance *instance = state->instance;
    aotc_variant *variant = aotc_cuda_calloc(calls, 1, sizeof *variant + symbol_bytes(state));
    aotc_product **products =
        aotc_cuda_calloc(calls, instance->program->record->steps.count, sizeof(aotc_product *));
    if (!products) {
        free(variant);
        return false;
    }
    *variant = (aotc_variant){.next = aotc_variant_of(state), .products = products};
    if (instance->current->binding)
        memcpy(variant->symbols, instance->current->binding->symbols, symbol_bytes(state));
    aotc_cuda_set_of(state)->variants = variant;
    return true;
}

/* Products may read the tables, which must not change meanwhile. */
static void warm_up_and_capture(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_tables *tables = state->instance->plan->tables;
    if (calls->status == AOTC_OK)
        calls->status = aotc_tables_hold(tables, calls->diag);
    if (calls->status != AOTC_OK)
        return;
    aotc_mirror_refresh(calls, state);
    aotc_cuda_warm_up_products(calls, state);
    aotc_tables_let_go(tables);
    if (calls->status == AOTC_OK)
        aotc_cuda_capture(state);
}

/* Each stage needs the room to have grown to what all sets asked in the one before. */
void aotc_cuda_make_fixed_variants(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    enum {
        MEASURE,
        PLAN,
        BIND
    };
    aotc_instance *instance = state->instance;
    aotc_room_needs needs = {0};
    for (int stage = MEASURE; stage <= BIND; stage++) {
        for (uint32_t set = 0; calls->status == AOTC_OK && set < instance->plan->set_count; set++) {
            aotc_instance_select_set(instance, set);
            if (aotc_program_is_open(instance->program) ||
                (stage == MEASURE && !add_variant(calls, state)))
                continue;
            aotc_cuda_place(state, &needs);
            if (stage == PLAN) {
                aotc_cuda_plan_products(calls, state);
                aotc_cuda_place(state, &needs);
            } else if (stage == BIND) {
                aotc_cuda_bind_products(calls, state);
                if (state->wants_graphs)
                    warm_up_and_capture(calls, state);
            }
        }
        aotc_room_grow(calls, &state->fixed_room, needs);
    }
}

static uint64_t with_headroom(uint64_t needed, uint64_t held)
{
    return needed > held ? needed + needed / AOTC_HEADROOM_DIVISOR : needed;
}

/* Growing moves what the other variants have the addresses of. */
static void find_open_room(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_cuda_room *room = &state->open_room;
    aotc_room_needs needs = {0};
    aotc_cuda_place(state, &needs);
    if (calls->status != AOTC_OK || aotc_room_holds(room, needs))
        return;
    aotc_cuda_wait_until_idle(calls, state);
    destroy_variants(calls, state, true, aotc_variant_of(state));
    aotc_room_needs ample = {
        .memory = with_headroom(needs.memory, room->memory.bytes),
        .workspaces = with_headroom(needs.workspaces, room->workspaces.bytes),
        .host = with_headroom(needs.host, room->host.bytes),
        .routine_scratch = with_headroom(needs.routine_scratch, room->routine_scratch.size),
    };
    if (calls->status == AOTC_OK)
        aotc_room_grow(&(aotc_cuda_calls){calls->api}, room, ample);
    aotc_room_grow(calls, room, needs);
    aotc_cuda_place(state, &needs);
}

static void make_open_variant(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    if (!add_variant(calls, state))
        return;
    find_open_room(calls, state);
    aotc_cuda_plan_products(calls, state);
    find_open_room(calls, state);
    aotc_cuda_bind_products(calls, state);
    aotc_cuda_set *set = aotc_cuda_set_of(state);
    if (calls->status != AOTC_OK)
        destroy_variant(calls, state, set, &set->variants);
}

void aotc_cuda_choose_variant(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_cuda_set *set = aotc_cuda_set_of(state);
    const int64_t *symbols = state->instance->current->binding->symbols;
    aotc_variant **place = &set->variants;
    for (int count = 1; *place; place = &(*place)->next, count++) {
        aotc_variant *variant = *place;
        if (memcmp(variant->symbols, symbols, symbol_bytes(state)) == 0) {
            *place = variant->next;
            variant->next = set->variants;
            set->variants = variant;
            return;
        }
        if (count == MOST_VARIANTS) {
            aotc_cuda_wait_until_idle(calls, state);
            destroy_variant(calls, state, set, place);
            break;
        }
    }
    make_open_variant(calls, state);
}

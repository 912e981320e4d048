/* Seeded graphs with forks, joins, views, concats and loops, fit for aotc_place_memory(). */
#ifndef AOTC_TESTS_PASSES_RANDOM_GRAPH_H
#define AOTC_TESTS_PASSES_RANDOM_GRAPH_H

#include "ir/graph.h"

/* A number below `limit`. Advances `state`. */
uint32_t random_below(uint64_t *state, size_t limit);

/* Seeds go from AOTC_FIRST_SEED to just before AOTC_END_SEED, where the environment has them. */
uint64_t first_seed(void);
uint64_t end_seed(uint64_t usual);

/* Has one input, and at least `node_count` nodes. Each reads values among the `reach` latest. Every
 * value is a float32 matrix with two rows. */
aotc_graph *random_graph(aotc_arena *arena, uint64_t seed, size_t node_count, size_t reach);

#endif

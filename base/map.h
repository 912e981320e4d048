/* A hash table from byte strings to numbers, in an arena. A zeroed aotc_map is empty and ready. */
#ifndef AOTC_BASE_MAP_H
#define AOTC_BASE_MAP_H

#include <stdint.h>

#include "base/arena.h"

#define AOTC_NONE UINT32_MAX

typedef struct aotc_map {
    struct aotc_map_entry *entries;
    size_t count, capacity;
} aotc_map;

/* AOTC_NONE when the key is absent. */
uint32_t aotc_map_get(const aotc_map *map, const void *key, size_t key_size);
/* The place of the key's number, which is AOTC_NONE for a new key. It lasts until the next key is
 * added. The key is copied. NULL when memory runs out. */
uint32_t *aotc_map_slot(aotc_map *map, aotc_arena *arena, const void *key, size_t key_size);

#endif

#include "base/map.h"

#include <string.h>

struct aotc_map_entry {
    const void *key;
    size_t key_size;
    uint32_t hash, number;
};

static uint32_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29;
    }
    return (uint32_t)(hash ^ hash >> 32);
}

static struct aotc_map_entry *probe(const aotc_map *map, const void *key, size_t key_size,
                                    uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct aotc_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
                            memcmp(entry->key, key, key_size) == 0))
            return entry;
    }
}

static bool grow(aotc_map *map, aotc_arena *arena)
{
    aotc_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 4 : 64};
    grown.entries = aotc_arena_zeroed(arena, grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct aotc_map_entry *entry = &map->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->key_size, entry->hash) = *entry;
    }
    *map = grown;
    return true;
}

uint32_t aotc_map_get(const aotc_map *map, const void *key, size_t key_size)
{
    if (map->count == 0)
        return AOTC_NONE;
    const struct aotc_map_entry *entry = probe(map, key, key_size, hash_bytes(key, key_size));
    return entry->key ? entry->number : AOTC_NONE;
}

uint32_t *aotc_map_slot(aotc_map *map, aotc_arena *arena, const void *key, size_t key_size)
{
    if (map->count * 2 >= map->capacity && !grow(map, arena))
        return NULL;
    uint32_t hash = hash_bytes(key, key_size);
    struct aotc_map_entry *entry = probe(map, key, key_size, hash);
    if (!entry->key) {
        const void *copy = aotc_arena_copy(arena, key, key_size, 1);
        if (!copy)
            return NULL;
        *entry = (struct aotc_map_entry){copy, key_size, hash, AOTC_NONE};
        map->count++;
    }
    return &entry->number;
}

/* The vectors of recent words. A word's hash picks a set, whose stalest word makes way for it. */
#ifndef ONDEVICE_CACHE_H
#define ONDEVICE_CACHE_H

#include <string.h>

#include "../ops/words.h"
#include "arena.h"

enum { OD_WAYS = 8 };

typedef struct {
  uint32_t hashes[OD_WAYS]; /* 0 marks an empty way */
  uint32_t last_used[OD_WAYS];
  uint32_t places[OD_WAYS]; /* in `words` and `vectors` */
} od_cache_set;

typedef struct {
  size_t set_count, vector_size;
  od_cache_set *sets;
  od_word *words;
  float *vectors;
  uint32_t taken; /* Places are given out in order, so a few words touch only a few pages. */
  uint32_t now; /* A vector that was handed out stays in place until this is next increased. */
} od_cache;

static inline od_cache od_new_cache(od_arena *arena, size_t bytes, size_t vector_size) {
  size_t set = sizeof(od_cache_set) + OD_WAYS * (sizeof(od_word) + vector_size * sizeof(float));
  size_t count = (bytes < OD_LARGEST_BLOCK ? bytes : OD_LARGEST_BLOCK) / set;
  od_cache cache = {count, vector_size, NULL, NULL, NULL, 0, 0};
  cache.sets = od_allocate(arena, count, sizeof *cache.sets);
  /* A place is written before it is read, and zeroing them all would outlast ten predictions. */
  cache.words = od_new_block(arena, count * OD_WAYS, sizeof *cache.words, 0);
  cache.vectors = od_new_block(arena, count * OD_WAYS, vector_size * sizeof(float), 0);
  return cache;
}

/* The word's place, which the caller must fill unless `*is_known`; or NULL if there is no room. */
static inline float *od_cached(od_cache *cache, const od_word *word, int *is_known) {
  uint32_t hash = 0;
  *is_known = 0;
  if (cache->set_count == 0) return NULL;
  for (int i = 1; i <= word->length; i++) hash = (hash + (uint32_t)word->padded[i]) * 0x9E3779B1u;
  od_cache_set *set = &cache->sets[(uint64_t)hash * cache->set_count >> 32];
  hash |= 1;

  size_t way = 0;
  for (size_t i = 0; i < OD_WAYS; i++) way = set->hashes[i] == hash ? i : way;
  *is_known = set->hashes[way] == hash &&
              !memcmp(&cache->words[set->places[way]], word, sizeof *word);
  if (!*is_known) {
    for (size_t i = 0; i < OD_WAYS; i++) {
      if (cache->now - set->last_used[i] > cache->now - set->last_used[way]) way = i;
    }
    if (set->last_used[way] == cache->now) return NULL;
    if (!set->hashes[way]) set->places[way] = cache->taken++;
    set->hashes[way] = hash;
    cache->words[set->places[way]] = *word;
  }
  set->last_used[way] = cache->now;
  return cache->vectors + set->places[way] * cache->vector_size;
}

#endif

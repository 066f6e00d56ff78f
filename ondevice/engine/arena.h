/* Blocks of memory that are freed together, so that a failure halfway leaks nothing. */
#ifndef ONDEVICE_ARENA_H
#define ONDEVICE_ARENA_H

#include <stdint.h>
#include <stdlib.h>

#define OD_NO_MEMORY "There is not enough memory for the model. Free some, or use a smaller model."

/* What runs seldom, or takes little of the time, is compiled for size. */
#ifdef __GNUC__
#define OD_SMALL __attribute__((cold))
#else
#define OD_SMALL
#endif

enum { OD_ALIGNMENT = 64, OD_LARGEST_BLOCK = 1 << 30 };

typedef struct {
  void *last; /* Each block starts with a pointer to the one before. */
  int failed;
} od_arena;

/* Aligned. Once it has returned NULL it always does, so only the last needs a check. */
OD_SMALL
static inline void *od_new_block(od_arena *arena, size_t count, size_t size, int is_zeroed) {
  void **block = NULL;
  if (!arena->failed && (size == 0 || count <= OD_LARGEST_BLOCK / size)) {
    const size_t bytes = count * size + 2 * OD_ALIGNMENT;
    block = is_zeroed ? calloc(1, bytes) : malloc(bytes);
  }
  if (!block) {
    arena->failed = 1;
    return NULL;
  }
  *block = arena->last;
  arena->last = block;
  return (char *)(block + 1) + (OD_ALIGNMENT - (uintptr_t)(block + 1) % OD_ALIGNMENT);
}

static inline void *od_allocate(od_arena *arena, size_t count, size_t size) {
  return od_new_block(arena, count, size, 1);
}

/* Takes a copy, since an arena may lie in one of its own blocks. */
static inline void od_free_all(od_arena arena) {
  while (arena.last) {
    void *before = *(void **)arena.last;
    free(arena.last);
    arena.last = before;
  }
}

#endif

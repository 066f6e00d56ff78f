/* The projection's kernel, which the custom op and the engine share. */
#ifndef ONDEVICE_SIMHASH_H
#define ONDEVICE_SIMHASH_H

#include "words.h"

enum { OD_GROUPS = OD_B_COLUMNS / 8 };

/* All OD_MAX_BITS bits. The projection's bit 32 (8 g + j) + i is bit j of `groups[g][i]`. */
typedef struct {
  uint8_t groups[OD_GROUPS][OD_A_COLUMNS];
} od_projection;

void od_project_word(const od_word *word, od_projection *out);
void od_project_text(od_reader text, od_projection *out);
void od_project_word_avx2(const od_word *word, od_projection *out);
void od_project_text_avx2(od_reader text, od_projection *out);

#endif

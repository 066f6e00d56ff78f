/* What a model and a state hold. */
#ifndef ONDEVICE_MODEL_H
#define ONDEVICE_MODEL_H

#include "../ops/gram_hashes.h"
#include "slots.h"

enum { OD_CHUNK = 16 /* words whose vectors are computed together */ };

typedef enum { OD_CONV, OD_SGNN, OD_PROSEQO, OD_NETWORKS } od_network;

/* One compilation of networks.c. */
typedef struct {
  int lanes;
  void (*score)(ondevice_state *state, od_reader text);
  int (*tag)(ondevice_state *state, od_reader text); /* after `score` */
  /* The steps of `score`, for explanations. */
  int (*next_vectors)(ondevice_state *state, od_reader *text, float *vectors[OD_CHUNK]);
  void (*pool_word)(const ondevice_model *model, const float *before, const float *word,
                    const float *after, int place, float *pooled);
  float *(*end_pooling)(const ondevice_model *model, float *pooled);
  void (*classify)(ondevice_state *state, float *encoded, const float *from_table);
  /* For the corrector, which is compiled once. */
  void (*dense)(const od_dense *layer, int count, float *const *x, float *const *y);
  void (*distances)(const uint8_t *traits, int blocks, const uint8_t *typed, uint8_t *nearest,
                    uint8_t *parts);
} od_instruction_set;

extern const od_instruction_set od_networks, od_networks_avx2;

const od_instruction_set *od_fastest_kernels(void);

struct ondevice_model {
  od_arena memory;
  const od_instruction_set *kernels;
  od_strings labels;
  int classes, is_multi_label;
  double threshold;
  od_reading reading;
  od_network network;

  od_bit_dense first;
  od_norm word_norm;
  /* In SGNN, its second layer. Elsewhere, all that later layers compute from one word alone: the
   * filters' three taps, or the input's share of both LSTMs' gates. */
  od_dense second;
  float *place_weights; /* conv: each of the first places' weight, less 1 */
  int places;           /* With none, words are pooled by their maximum. */
  float *pooling_floor;
  od_norm text_norm;
  od_dense recurrent[2]; /* ProSeqo */
  float *query;
  od_dense logits;
  float *scope, *scope_bias; /* NULL if the model has no gate */
  od_gram_table table; /* It has no slots if the model has none. */
  od_tagger tagger;
};

struct ondevice_state {
  od_arena memory;
  const ondevice_model *model;
  od_cache cache;
  /* A word's vector is `first`'s output, normalized, and then `second`'s. */
  size_t vector_size;
  float *spare_vectors; /* [OD_CHUNK], for words that the cache has no room for */
  float *no_word;       /* a vector of zeros, which pads a text */
  float *work[4];       /* each with room for a word's vector, or any layer's output */
  float *gates, *steps, *attention; /* ProSeqo: a row for each word */
  uint32_t *used_inputs;            /* SGNN */
  od_matcher *matcher;              /* NULL without a gram table */
  float *table_logits, *scores;
  char *text; /* [max_bytes], for a text without one of its words */
  od_tagging tagging;
};

#endif

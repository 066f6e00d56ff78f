/* Layers, in the one layout that the kernels read, whatever the file's format and quantization. */
#ifndef ONDEVICE_LAYERS_H
#define ONDEVICE_LAYERS_H

#include "../ops/simd.h"
#include "../ops/simhash.h"
#include "index.h"

enum {
  OD_MOST_LANES = 8,    /* floats in the widest vector */
  OD_PANEL_VECTORS = 3, /* side by side in a dense layer's panel */
  OD_BLOCK = 32,        /* bytes in the widest vector */
  OD_PANEL_BLOCKS = 3,  /* side by side in the panel of a layer that reads a projection */
  OD_MOST_DOT_INPUTS = 1024,
  OD_GROUP_BITS = 8 * OD_A_COLUMNS
};

/* A matrix of which single rows are looked up. */
typedef struct {
  int rows, columns;
  int8_t *integers; /* NULL if the file has floats */
  float *floats;
  float *scale; /* of each column */
} od_rows;

static inline float od_weight(const od_rows *matrix, size_t row, size_t column) {
  const size_t at = row * (size_t)matrix->columns + column;
  return matrix->scale[column] * (matrix->integers ? matrix->integers[at] : matrix->floats[at]);
}

/* How a dense layer holds its weights. Quantized ones stay small, so that a whole model fits the
 * CPU's second cache. */
typedef enum {
  OD_FLOATS,
  OD_BYTES,
  OD_HALVES, /* for AVX2 and arm64, which widen a float16 in one instruction and a byte in more */
  OD_FOURS   /* for Arm's dot products: bytes, with a column's weights for four inputs together */
} od_packing;

/* `(x @ weights) * scale + bias`. Several matrices that read one input are its parts. */
typedef struct {
  int inputs, columns; /* of each part */
  int part_stride;     /* the columns, rounded up to whole vectors */
  int outputs;         /* of all parts, rounded up to whole panels */
  od_packing packing;
  void *weights; /* [panels][inputs][a panel's columns] */
  float *scale, *bias;
} od_dense;

void od_dense_by_dot_products(const od_dense *layer, int count, float *const *x, float *const *y);

/* A dense layer that reads a projection. It adds up the rows of the bits that are 0, which are the
 * fewer because a tie gives 1, and its scale and bias turn that into the sum for the others. */
typedef struct {
  int columns, stride; /* The stride is the columns, rounded up to whole blocks. */
  int panel;           /* the columns of a panel, which are up to OD_PANEL_BLOCKS blocks */
  size_t groups;       /* of the projection's, as many as it reads */
  /* [panels][groups][a row for each bit in the order of the bytes, and one of zeros][panel].
   * Integers are stored plus 128, two to a number: the first half of a block in the low bytes. */
  uint16_t *pairs;
  float *floats; /* NULL if the file has integers */
  float *scale, *bias;
  od_projection used;
  /* For each value of a byte: where the rows of its 1 bits start, and how many they are. */
  uint16_t starts[256][8];
  uint8_t counts[256];
} od_bit_dense;

/* In weights, for the panel whose first column is `first`. */
static inline size_t od_panel_start(const od_bit_dense *layer, size_t group, int first) {
  return ((size_t)first * layer->groups + group * (size_t)layer->panel) * (OD_GROUP_BITS + 1);
}

typedef struct {
  int width;
  float *gamma, *beta, *epsilon;
} od_norm;

typedef struct {
  od_rows weights; /* a row for each slot */
  int opening;
  uint8_t *keys, *owners; /* `owners` is NULL unless the table is sparse. */
  float *bias;
} od_gram_table;

/* Some rows of a stored matrix, as one part of a dense layer. */
typedef struct {
  const char *name;
  int first_row, has_bias;
} od_part;

static inline int od_round_up(int count, int unit) { return (count + unit - 1) / unit * unit; }

/* These read the matrix NAME, with NAME.scale and NAME.bias. `lanes` is the kernels' number of
 * floats in a vector, and `columns` may be 0 for any. */
od_dense od_read_dense(od_index *index, int lanes, const char *name, int inputs, int columns);
od_dense od_read_parts(od_index *index, int lanes, const od_part *parts, int count, int inputs,
                       int stored_rows);
od_dense od_read_taps(od_index *index, int lanes, const char *name, int width); /* three parts */
/* Returns the input's share of both directions' gates, from PREFIXforward and PREFIXbackward. */
od_dense od_read_bilstm(od_index *index, int lanes, const char *prefix, int inputs,
                        od_dense recurrent[2]);
void od_read_bit_dense(od_index *index, const char *name, od_bit_dense *layer);
od_rows od_read_rows(od_index *index, const char *name, int rows, int columns); /* no bias */
od_norm od_read_norm(od_index *index, const char *name, int width);
od_gram_table od_read_gram_table(od_index *index, int classes);

/* A matrix of whole numbers below `limit`, as bytes. */
uint8_t *od_read_bytes(od_index *index, const char *name, int rows, int columns, int limit);

#endif

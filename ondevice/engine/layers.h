/* Layers, in the one layout that the kernels read, whatever the file's format and quantization. */
#ifndef ONDEVICE_LAYERS_H
#define ONDEVICE_LAYERS_H

#include "../ops/simhash.h"
#include "index.h"

enum {
  OD_MOST_LANES = 8,   /* floats in the widest vector */
  OD_PANEL_VECTORS = 3 /* side by side in a dense layer's panel */
};

/* Quantized weights stay one byte each, so that a whole model fits the CPU's second cache. */
typedef struct {
  int8_t *integers; /* NULL if the file has floats */
  float *floats;
} od_weights;

/* `(x @ weights) * scale + bias`. Several matrices that read one input are its parts. */
typedef struct {
  int inputs, columns; /* of each part */
  int part_stride;     /* the columns, rounded up to whole vectors */
  int outputs;         /* of all parts, rounded up to whole panels */
  od_weights weights;  /* [panels][inputs][a panel's columns] */
  float *scale, *bias;
} od_dense;

/* A dense layer that reads a projection, and so adds up the rows of the bits that are 1. */
typedef struct {
  int columns, stride;
  /* A row for each bit of an od_projection, in the order of its bytes. Integers are stored plus
   * 128, two to a number: column c in the low byte, and column c + stride / 2 in the high one. */
  uint16_t *pairs;
  float *floats;
  float *scale, *bias;
  od_projection used;
  uint8_t places[256][8], counts[256]; /* of the bits that are 1 in each value of a byte */
} od_bit_dense;

typedef struct {
  int width;
  float *gamma, *beta, *epsilon;
} od_norm;

typedef struct {
  int slots, columns, opening;
  uint8_t *keys, *owners; /* `owners` is NULL unless the table is sparse. */
  od_weights weights;     /* [slots][columns] */
  float *scale, *bias;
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
void od_read_bit_dense(od_index *index, const char *name, od_bit_dense *layer);
od_norm od_read_norm(od_index *index, const char *name, int width);
od_gram_table od_read_gram_table(od_index *index, int classes);

/* A matrix of whole numbers below `limit`, as bytes. */
uint8_t *od_read_bytes(od_index *index, const char *name, int rows, int columns, int limit);

#endif

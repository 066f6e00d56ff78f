/* One call of an op, made from fuzzed bytes, and the stand-in runtimes that pass it to an adapter.
 * They give every tensor memory of its own, so that the address sanitizer sees any overrun. */
#ifndef ONDEVICE_FUZZ_H
#define ONDEVICE_FUZZ_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "ops.h"

typedef struct {
  int rank;
  int64_t dims[OD_MAX_RANK + 1];
  size_t bytes;
  void *data;
} tensor;

typedef struct {
  const od_op *op;
  tensor inputs[OD_MAX_TENSORS], outputs[OD_MAX_TENSORS];
  const uint8_t *at, *end; /* the bytes that are left, which choose the runtime's faults */
} trial;

/* The next byte, or 0, which always means "no fault". */
int draw(trial *self);
size_t width_of(od_type type);
/* Sizes an output anew. Returns NULL if it is huge, or as a fault. */
void *allocate(trial *self, int index, size_t width, int rank, const int64_t *dims);

/* Each returns whether the op gave the outputs of the call as it was drawn. */
int run_in_onnxruntime(trial *self);
int run_in_tensorflow(trial *self);
int run_in_tflite(trial *self);

#endif

/* The custom ops, described once so that each runtime's adapter can register them all. */
#ifndef ONDEVICE_OPS_H
#define ONDEVICE_OPS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "words.h"

#ifdef _WIN32
#define OD_EXPORT __declspec(dllexport)
#else
#define OD_EXPORT __attribute__((visibility("default")))
#endif
#define OD_NO_TEXT \
  "the text must have the shape [batch, n], with n >= 1: pass a zero byte for no text"

enum { OD_MAX_RANK = 4, OD_MAX_TENSORS = 8, OD_MAX_OPS = 4 };

typedef enum { OD_UINT8, OD_INT32, OD_FLOAT32 } od_type;

typedef struct {
  const void *data;
  int rank;
  int64_t dims[OD_MAX_RANK];
} od_tensor;

/* Copies an op's settings, which are four, and may go on with the folding and `unmask`. */
static inline int od_read_settings(const od_tensor *given, void *six) {
  int32_t *settings = six;
  if (given->rank != 1 || given->dims[0] < 4 || given->dims[0] > 6) return 0;
  settings[4] = 1;
  settings[5] = 0;
  memcpy(settings, given->data, (size_t)given->dims[0] * sizeof *settings);
  return 1;
}

/* Opens one of the texts in a uint8 tensor [batch, n]. */
static inline od_reader od_open_row(const od_tensor *texts, int64_t row, const od_reading *how) {
  int64_t width = texts->dims[1];
  return od_open_text((const uint8_t *)texts->data + row * width, (size_t)width, how);
}

/* One run of an op. The adapter has checked the inputs' count and types, and nothing else. */
typedef struct od_call {
  od_tensor inputs[OD_MAX_TENSORS];
  /* Sizes an output and returns its memory, or NULL on failure. No dimension may be 0. */
  void *(*output)(struct od_call *call, int index, int rank, const int64_t *dims);
} od_call;

typedef struct {
  const char *name;
  int input_count, output_count;
  od_type inputs[OD_MAX_TENSORS], outputs[OD_MAX_TENSORS];
  /* Returns NULL, or a message that says what is wrong. */
  const char *(*run)(od_call *call);
} od_op;

typedef struct {
  int32_t bits, per_word;
  od_reading reading;
} od_projecting;

/* Checks a projection's two inputs, and gives each text's count of rows as the second output. */
const char *od_count_rows(od_call *call, od_projecting *chosen, int32_t **counts);

/* One byte for each of the word's first `bits`. */
void od_write_word(const od_word *word, int bits, uint8_t *row);

extern const od_op od_projection_op, od_search_op, od_grams_op;

/* Every op, then NULL. */
extern const od_op *const od_ops[OD_MAX_OPS + 1];

#endif

/* A stand-in for TensorFlow. The adapter is included, so that its table of functions can be set. */
#define constructor unused
#include "tensorflow_adapter.c"
#undef constructor

#include "fuzz.h"

static int failed;

/* Statuses and tensor handles are allocated, so that the leak sanitizer finds a dropped one. */
static void *new_status(void) { return malloc(1); }
static void *handle(const tensor *of) { return memcpy(malloc(sizeof *of), of, sizeof *of); }
static void set_status(void *status, int code, const char *message) {}
static void fail(void *context, void *status) { failed = 1; }
static int rank_of(const void *of) { return ((const tensor *)of)->rank; }
static int64_t dim_of(const void *of, int axis) { return ((const tensor *)of)->dims[axis]; }
static void *data_of(const void *of) { return ((const tensor *)of)->data; }

static void get_input(void *context, int index, void **found, void *status) {
  trial *self = context;
  if (draw(self) != 1) *found = handle(&self->inputs[index]);
}

static void *get_output(void *context, int index, int type, const int64_t *dims, int rank,
                        size_t bytes, void *status) {
  trial *self = context;
  if (!allocate(self, index, 4, rank, dims)) return NULL;
  assert(self->outputs[index].bytes == bytes);
  return handle(&self->outputs[index]);
}

int run_in_tensorflow(trial *self) {
  if (self->op == &od_search_op) return 0; /* Training does not search. */
  tf.NewStatus = new_status, tf.SetStatus = set_status, tf.OpKernelContext_Failure = fail;
  tf.GetInput = get_input, tf.AllocateOutput = get_output;
  tf.NumDims = rank_of, tf.Dim = dim_of, tf.TensorData = data_of;
  tf.DeleteStatus = tf.DeleteTensor = free;
  failed = 0;
  compute(self->op, self);
  if (failed || self->op != &od_projection_op) return !failed;
  tensor *signs = &self->outputs[0]; /* They are turned back into the kernel's bits. */
  signs->bytes /= sizeof(float);
  for (size_t i = 0; i < signs->bytes; i++) {
    ((uint8_t *)signs->data)[i] = ((float *)signs->data)[i] > 0;
  }
  return 1;
}

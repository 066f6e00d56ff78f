/* Registers the classifiers' ops with TensorFlow through its stable C API.
 *
 * The functions are looked up in the TensorFlow that loads this library, so the build needs none.
 */
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#define FIND_TENSORFLOW() GetModuleHandleA("_pywrap_tensorflow_common.dll")
#define FIND_FUNCTION (void *)GetProcAddress
#else
#include <dlfcn.h>
#ifdef __APPLE__
#define FIND_TENSORFLOW() dlopen("@rpath/libtensorflow_framework.2.dylib", RTLD_NOW | RTLD_NOLOAD)
#else
#define FIND_TENSORFLOW() dlopen("libtensorflow_framework.so.2", RTLD_NOW | RTLD_NOLOAD)
#endif
#define FIND_FUNCTION dlsym
#endif

#include "distinct_words.h"

enum { TF_FLOAT = 1, TF_INT32 = 3, TF_INVALID_ARGUMENT = 3 };

/* Every handle of the API is opaque, so all are `void *` here. */
#define FUNCTIONS(X)                                                                            \
  X(void *, NewStatus, (void))                                                                  \
  X(void, DeleteStatus, (void *))                                                               \
  X(void, SetStatus, (void *, int, const char *))                                               \
  X(void *, NewOpDefinitionBuilder, (const char *))                                             \
  X(void, OpDefinitionBuilderAddInput, (void *, const char *))                                  \
  X(void, OpDefinitionBuilderAddOutput, (void *, const char *))                                 \
  X(void, OpDefinitionBuilderSetShapeInferenceFunction, (void *, void (*)(void *, void *)))     \
  X(void, ShapeInferenceContextSetUnknownShape, (void *, void *))                               \
  X(void, RegisterOpDefinition, (void *, void *))                                               \
  X(void *, NewKernelBuilder, (const char *, const char *, void *, void (*)(void *, void *),    \
                               void *))                                                         \
  X(void, RegisterKernelBuilder, (const char *, void *, void *))                                \
  X(void, GetInput, (void *, int, void **, void *))                                             \
  X(void *, AllocateOutput, (void *, int, int, const int64_t *, int, size_t, void *))           \
  X(void, OpKernelContext_Failure, (void *, void *))                                            \
  X(int, NumDims, (const void *))                                                               \
  X(int64_t, Dim, (const void *, int))                                                          \
  X(void *, TensorData, (const void *))                                                         \
  X(void, DeleteTensor, (void *))

#define DECLARE(result, name, arguments) result(*name) arguments;
static struct {
  FUNCTIONS(DECLARE)
} tf;

/* Keras gets float signs, not the kernel's bytes: TensorFlow's own cast is slower than the
 * layers after it. */
typedef struct {
  od_call call;
  void *context, *status;
  int gives_signs;
  int64_t dims[3]; /* batch, rows and K, or words, K and 0 */
  uint8_t *bits;
  float *signs;
  int32_t *counts;
} tf_call;

static void *output(od_call *call, int index, int rank, const int64_t *dims) {
  tf_call *self = (tf_call *)call;
  int is_signs = self->gives_signs && index == 0;
  size_t size = 1;
  for (int i = 0; i < rank; i++) size *= (size_t)(self->dims[i] = dims[i]);
  void *tensor = tf.AllocateOutput(self->context, index, is_signs ? TF_FLOAT : TF_INT32, dims, rank,
                                   4 * size, self->status);
  if (!tensor) return NULL;
  void *data = tf.TensorData(tensor);
  tf.DeleteTensor(tensor); /* The context keeps the memory. */
  if (!is_signs) return self->counts = data;
  self->signs = data;
  return self->bits = malloc(size);
}

static void write_signs(const tf_call *self) {
  const int is_padded = self->dims[2] > 0;
  const int64_t size = self->dims[1] * (is_padded ? self->dims[2] : 1);
  for (int64_t i = 0; i < self->dims[0]; i++) {
    const uint8_t *restrict bits = self->bits + i * size;
    float *restrict signs = self->signs + i * size;
    const int64_t real = is_padded ? self->counts[i] * self->dims[2] : size;
    for (int64_t k = 0; k < real; k++) signs[k] = (float)(2 * bits[k] - 1);
    for (int64_t k = real; k < size; k++) signs[k] = 0;
  }
}

static void compute(const od_op *op, void *context) {
  tf_call self = {.call.output = output, .context = context, .status = tf.NewStatus()};
  self.gives_signs = op != &od_grams_op;
  void *tensors[OD_MAX_TENSORS] = {0};
  const char *error = NULL;
  for (int i = 0; i < op->input_count && !error; i++) {
    od_tensor *input = &self.call.inputs[i];
    tf.GetInput(context, i, &tensors[i], self.status);
    if (!tensors[i] || (input->rank = tf.NumDims(tensors[i])) > OD_MAX_RANK) {
      error = "an input is missing or has too many dimensions";
      continue;
    }
    for (int axis = 0; axis < input->rank; axis++) input->dims[axis] = tf.Dim(tensors[i], axis);
    input->data = tf.TensorData(tensors[i]);
  }
  if (!error) error = op->run(&self.call);
  if (error) {
    tf.SetStatus(self.status, TF_INVALID_ARGUMENT, error);
    tf.OpKernelContext_Failure(context, self.status);
  } else if (self.gives_signs) {
    write_signs(&self);
  }
  free(self.bits);
  for (int i = 0; i < op->input_count; i++) {
    if (tensors[i]) tf.DeleteTensor(tensors[i]);
  }
  tf.DeleteStatus(self.status);
}

static void compute_projection(void *kernel, void *context) {
  (void)kernel;
  compute(&od_projection_op, context);
}

static void compute_distinct_words(void *kernel, void *context) {
  (void)kernel;
  compute(&od_distinct_words_op, context);
}

static void compute_grams(void *kernel, void *context) {
  (void)kernel;
  compute(&od_grams_op, context);
}

/* `tensors` describes the inputs, then the outputs. */
static void register_op(const od_op *op, void (*kernel)(void *, void *), const char **tensors) {
  void *status = tf.NewStatus(), *builder = tf.NewOpDefinitionBuilder(op->name);
  for (int i = 0; i < op->input_count; i++) tf.OpDefinitionBuilderAddInput(builder, *tensors++);
  for (int i = 0; i < op->output_count; i++) tf.OpDefinitionBuilderAddOutput(builder, *tensors++);
  tf.OpDefinitionBuilderSetShapeInferenceFunction(builder, tf.ShapeInferenceContextSetUnknownShape);
  tf.RegisterOpDefinition(builder, status);
  builder = tf.NewKernelBuilder(op->name, "CPU", NULL, kernel, NULL);
  tf.RegisterKernelBuilder(op->name, builder, status);
  tf.DeleteStatus(status);
}

__attribute__((constructor)) static void register_ops(void) {
  void *library = FIND_TENSORFLOW();
#define RESOLVE(result, name, arguments)                                           \
  if (!library || !(*(void **)&tf.name = FIND_FUNCTION(library, "TF_" #name))) {   \
    fputs("ondevice: this process has no TensorFlow with TF_" #name "\n", stderr); \
    return;                                                                        \
  }
  FUNCTIONS(RESOLVE)

  register_op(&od_projection_op, compute_projection,
              (const char *[]){"texts: uint8", "settings: int32", "signs: float", "counts: int32"});
  register_op(&od_distinct_words_op, compute_distinct_words,
              (const char *[]){"texts: uint8", "settings: int32", "signs: float", "counts: int32",
                               "ids: int32"});
  register_op(&od_grams_op, compute_grams,
              (const char *[]){"texts: uint8", "settings: int32", "keys: uint8", "slots: int32",
                               "hashes: int32"});
}

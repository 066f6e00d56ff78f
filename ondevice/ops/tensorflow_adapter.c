/* Registers the projection with TensorFlow through its stable C API.
 *
 * The functions are looked up in the TensorFlow that loads this library, so the build needs none.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "ops.h"

enum { TF_INT32 = 3, TF_UINT8 = 4, TF_INVALID_ARGUMENT = 3 };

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

typedef struct {
  od_call call;
  void *context, *status;
} tf_call;

static void *output(od_call *call, int index, int rank, const int64_t *dims) {
  tf_call *self = (tf_call *)call;
  int is_bits = od_projection_op.outputs[index] == OD_UINT8;
  size_t bytes = is_bits ? 1 : 4;
  for (int i = 0; i < rank; i++) bytes *= (size_t)dims[i];
  void *tensor = tf.AllocateOutput(self->context, index, is_bits ? TF_UINT8 : TF_INT32, dims, rank,
                                   bytes, self->status);
  if (!tensor) return NULL;
  void *data = tf.TensorData(tensor);
  tf.DeleteTensor(tensor); /* The context keeps the memory. */
  return data;
}

static void compute(void *kernel, void *context) {
  (void)kernel;
  tf_call self = {.call.output = output, .context = context, .status = tf.NewStatus()};
  void *tensors[OD_MAX_TENSORS] = {0};
  const char *error = NULL;
  for (int i = 0; i < od_projection_op.input_count && !error; i++) {
    od_tensor *input = &self.call.inputs[i];
    tf.GetInput(context, i, &tensors[i], self.status);
    if (!tensors[i] || (input->rank = tf.NumDims(tensors[i])) > OD_MAX_RANK) {
      error = "an input is missing or has too many dimensions";
      continue;
    }
    for (int axis = 0; axis < input->rank; axis++) input->dims[axis] = tf.Dim(tensors[i], axis);
    input->data = tf.TensorData(tensors[i]);
  }
  if (!error) error = od_projection_op.run(&self.call);
  if (error) {
    tf.SetStatus(self.status, TF_INVALID_ARGUMENT, error);
    tf.OpKernelContext_Failure(context, self.status);
  }
  for (int i = 0; i < od_projection_op.input_count; i++) {
    if (tensors[i]) tf.DeleteTensor(tensors[i]);
  }
  tf.DeleteStatus(self.status);
}

__attribute__((constructor)) static void register_op(void) {
#ifdef __APPLE__
  void *library = dlopen("libtensorflow_framework.2.dylib", RTLD_NOW | RTLD_NOLOAD);
#else
  void *library = dlopen("libtensorflow_framework.so.2", RTLD_NOW | RTLD_NOLOAD);
#endif
#define RESOLVE(result, name, arguments)                                    \
  if (!library || !(*(void **)&tf.name = dlsym(library, "TF_" #name))) {    \
    fputs("ondevice: this process has no TensorFlow with TF_" #name "\n", stderr); \
    return;                                                                 \
  }
  FUNCTIONS(RESOLVE)

  const char *name = od_projection_op.name;
  void *status = tf.NewStatus(), *op = tf.NewOpDefinitionBuilder(name);
  tf.OpDefinitionBuilderAddInput(op, "texts: uint8");
  tf.OpDefinitionBuilderAddInput(op, "settings: int32");
  tf.OpDefinitionBuilderAddOutput(op, "bits: uint8");
  tf.OpDefinitionBuilderAddOutput(op, "counts: int32");
  tf.OpDefinitionBuilderSetShapeInferenceFunction(op, tf.ShapeInferenceContextSetUnknownShape);
  tf.RegisterOpDefinition(op, status);
  tf.RegisterKernelBuilder(name, tf.NewKernelBuilder(name, "CPU", NULL, compute, NULL), status);
  tf.DeleteStatus(status);
}

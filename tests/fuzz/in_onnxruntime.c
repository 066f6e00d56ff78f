/* A stand-in for onnxruntime, any of whose calls may fail. Statuses and shapes are allocated, so
 * that the leak sanitizer finds one that the adapter drops. */
#include "fuzz.h"
#include "onnxruntime_abi.h"

void *RegisterCustomOps(void *options, const ort_api_base *base);

static trial *now;
static const ort_op *registered[OD_MAX_OPS];

static void *new_status(int code, const char *message) { return strdup(message); }
static void *fault(void) { return draw(now) == 1 ? new_status(1, "a fault") : NULL; }
static void *add_domain(void *options, void *domain) { return NULL; }

static void *new_domain(const char *name, void **domain) {
  *domain = registered;
  return NULL;
}

static void *add_op(void *domain, const void *op) {
  static int count;
  registered[count++] = op;
  return NULL;
}

static void *get_input(const void *context, size_t index, void **value) {
  *value = draw(now) == 1 ? NULL : &now->inputs[index];
  return fault();
}

static void *get_output(void *context, size_t i, const int64_t *dims, size_t rank, void **value) {
  void *data = allocate(now, (int)i, width_of(now->op->outputs[i]), (int)rank, dims);
  *value = data ? &now->outputs[i] : NULL; /* NULL is also an output that the graph leaves out. */
  return fault();
}

static void *get_data(void *value, void **data) {
  void *status = fault();
  if (!status) *data = ((tensor *)value)->data;
  return status;
}

static void *get_shape(const void *value, void **shape) {
  void *status = fault();
  if (!status) *shape = memcpy(malloc(sizeof(tensor)), value, sizeof(tensor));
  return status;
}

static void *get_rank(const void *shape, size_t *rank) {
  *rank = (size_t)((const tensor *)shape)->rank;
  return fault();
}

static void *get_dims(const void *shape, int64_t *dims, size_t rank) {
  memcpy(dims, ((const tensor *)shape)->dims, rank * sizeof(int64_t));
  return fault();
}

static const ort_api *get_api(uint32_t version) {
  static const ort_api api = {
      .CreateStatus = new_status,
      .CreateCustomOpDomain = new_domain,
      .CustomOpDomain_Add = add_op,
      .AddCustomOpDomain = add_domain,
      .GetTensorMutableData = get_data,
      .GetDimensionsCount = get_rank,
      .GetDimensions = get_dims,
      .GetTensorTypeAndShape = get_shape,
      .KernelContext_GetInput = get_input,
      .KernelContext_GetOutput = get_output,
      .ReleaseTensorTypeAndShapeInfo = free,
  };
  return &api;
}

int run_in_onnxruntime(trial *self) {
  now = self;
  RegisterCustomOps(NULL, &(ort_api_base){get_api});
  const ort_op **op = registered;
  while (strcmp((*op)->GetName(*op), self->op->name) != 0) op++;
  void *kernel;
  (*op)->CreateKernelV2(*op, get_api(ORT_ABI_VERSION), NULL, &kernel);
  void *status = (*op)->KernelComputeV2(kernel, self);
  (*op)->KernelDestroy(kernel);
  free(status);
  return status == NULL;
}

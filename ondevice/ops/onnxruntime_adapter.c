/* Registers the custom ops with onnxruntime 1.16 or later. */
#ifdef _WIN32
#include <windows.h>
static SRWLOCK mutex = SRWLOCK_INIT;
#define LOCK AcquireSRWLockExclusive
#define UNLOCK ReleaseSRWLockExclusive
#else
#include <pthread.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#define LOCK pthread_mutex_lock
#define UNLOCK pthread_mutex_unlock
#endif

#include "onnxruntime_abi.h"
#include "ops.h"

static const int types[] = {
    [OD_UINT8] = ORT_ABI_UINT8, [OD_INT32] = ORT_ABI_INT32, [OD_FLOAT32] = ORT_ABI_FLOAT32};

typedef struct {
  ort_op base;
  const od_op *op;
} entry;

typedef struct {
  od_call call;
  void *context, *status;
} ort_call;

/* Set once and never freed: sessions keep pointers to the domain and its entries. */
static const ort_api *ort;
static entry entries[OD_MAX_OPS];
static void *domain;

static const od_op *op_of(const ort_op *self) { return ((const entry *)self)->op; }
static const char *name(const ort_op *self) { return op_of(self)->name; }
static int input_type(const ort_op *self, size_t i) { return types[op_of(self)->inputs[i]]; }
static int output_type(const ort_op *self, size_t i) { return types[op_of(self)->outputs[i]]; }
static size_t input_count(const ort_op *self) { return (size_t)op_of(self)->input_count; }
static size_t output_count(const ort_op *self) { return (size_t)op_of(self)->output_count; }
static void destroy(void *kernel) { (void)kernel; }

static const char *on_the_cpu(const ort_op *self) {
  (void)self;
  return NULL;
}

/* 0 means both "this tensor is required" and "in default memory". */
static int by_default(const ort_op *self, size_t index) {
  (void)self, (void)index;
  return 0;
}

static void *create(const ort_op *self, const ort_api *api, const void *info, void **kernel) {
  (void)api, (void)info;
  *kernel = &entries[(const entry *)self - entries];
  return NULL;
}

static void *output(od_call *call, int index, int rank, const int64_t *dims) {
  ort_call *self = (ort_call *)call;
  void *value = NULL, *data = NULL;
  self->status =
      ort->KernelContext_GetOutput(self->context, (size_t)index, dims, (size_t)rank, &value);
  if (!self->status && value) self->status = ort->GetTensorMutableData(value, &data);
  return data;
}

static void *read_input(void *context, int index, od_tensor *input) {
  void *value = NULL, *shape, *data = NULL, *status;
  size_t rank = 0;
  if ((status = ort->KernelContext_GetInput(context, (size_t)index, &value))) return status;
  if (!value) return ort->CreateStatus(ORT_ABI_INVALID_ARGUMENT, "an input is missing");
  if ((status = ort->GetTensorTypeAndShape(value, &shape))) return status;
  status = ort->GetDimensionsCount(shape, &rank);
  if (!status && rank > OD_MAX_RANK) {
    status = ort->CreateStatus(ORT_ABI_INVALID_ARGUMENT, "an input has too many dimensions");
  }
  if (!status) status = ort->GetDimensions(shape, input->dims, rank);
  ort->ReleaseTensorTypeAndShapeInfo(shape);
  if (!status) status = ort->GetTensorMutableData(value, &data);
  input->rank = (int)rank;
  input->data = data;
  return status;
}

static void *compute(void *kernel, void *context) {
  const od_op *op = op_of(kernel);
  ort_call self = {.call.output = output, .context = context};
  for (int i = 0; i < op->input_count; i++) {
    if ((self.status = read_input(context, i, &self.call.inputs[i]))) return self.status;
  }
  const char *error = op->run(&self.call);
  return error && !self.status ? ort->CreateStatus(ORT_ABI_INVALID_ARGUMENT, error) : self.status;
}

static void *create_domain(void) {
  void *created, *status = ort->CreateCustomOpDomain("ondevice", &created);
  for (int i = 0; !status && od_ops[i]; i++) {
    entries[i].op = od_ops[i];
    entries[i].base = (ort_op){
        .version = ORT_ABI_VERSION,
        .GetName = name,
        .GetExecutionProviderType = on_the_cpu,
        .GetInputType = input_type,
        .GetInputTypeCount = input_count,
        .GetOutputType = output_type,
        .GetOutputTypeCount = output_count,
        .KernelDestroy = destroy,
        .GetInputCharacteristic = by_default,
        .GetOutputCharacteristic = by_default,
        .GetInputMemoryType = by_default,
        .CreateKernelV2 = create,
        .KernelComputeV2 = compute,
    };
    status = ort->CustomOpDomain_Add(created, &entries[i]);
  }
  if (!status) domain = created;
  return status;
}

OD_EXPORT void *RegisterCustomOps(void *options, const ort_api_base *base) {
  const ort_api *api = base->GetApi(ORT_ABI_VERSION);
  if (!api) {
    return base->GetApi(1)->CreateStatus(ORT_ABI_INVALID_ARGUMENT,
                                         "ondevice's custom ops need onnxruntime 1.16 or later");
  }
  void *status = NULL;
  LOCK(&mutex);
  if (!domain) {
    ort = api;
    status = create_domain();
  }
  UNLOCK(&mutex);
  return status ? status : api->AddCustomOpDomain(options, domain);
}

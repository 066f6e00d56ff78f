/* The few parts of onnxruntime's C interface, version 16, that the adapter uses. No wheel carries
 * the real header; tests/test_abi.py holds these layouts to it. */
#ifndef ONDEVICE_ONNXRUNTIME_ABI_H
#define ONDEVICE_ONNXRUNTIME_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { ORT_ABI_VERSION = 16, ORT_ABI_INVALID_ARGUMENT = 2 };
enum { ORT_ABI_FLOAT32 = 1, ORT_ABI_UINT8 = 2, ORT_ABI_INT32 = 6 };

/* Each function that returns `void *` returns a status, which is NULL on success. */
typedef struct {
  void *(*CreateStatus)(int code, const char *message);
  void *unused_1[25];
  void *(*CreateCustomOpDomain)(const char *name, void **domain);
  void *(*CustomOpDomain_Add)(void *domain, const void *op);
  void *(*AddCustomOpDomain)(void *options, void *domain);
  void *unused_29[22];
  void *(*GetTensorMutableData)(void *value, void **data);
  void *unused_52[9];
  void *(*GetDimensionsCount)(const void *shape, size_t *rank);
  void *(*GetDimensions)(const void *shape, int64_t *dims, size_t rank);
  void *unused_63[2];
  void *(*GetTensorTypeAndShape)(const void *value, void **shape);
  void *unused_66[24];
  void *(*KernelContext_GetInput)(const void *context, size_t index, void **value);
  void *(*KernelContext_GetOutput)(void *context, size_t index, const int64_t *dims, size_t rank,
                                   void **value);
  void *unused_92[7];
  void (*ReleaseTensorTypeAndShapeInfo)(void *shape);
} ort_api;

typedef struct {
  const ort_api *(*GetApi)(uint32_t version);
} ort_api_base;

typedef struct ort_op {
  uint32_t version;
  void *CreateKernel;
  const char *(*GetName)(const struct ort_op *);
  const char *(*GetExecutionProviderType)(const struct ort_op *);
  int (*GetInputType)(const struct ort_op *, size_t);
  size_t (*GetInputTypeCount)(const struct ort_op *);
  int (*GetOutputType)(const struct ort_op *, size_t);
  size_t (*GetOutputTypeCount)(const struct ort_op *);
  void *KernelCompute;
  void (*KernelDestroy)(void *kernel);
  int (*GetInputCharacteristic)(const struct ort_op *, size_t);
  int (*GetOutputCharacteristic)(const struct ort_op *, size_t);
  int (*GetInputMemoryType)(const struct ort_op *, size_t);
  void *unused_variadic[4];
  void *(*CreateKernelV2)(const struct ort_op *, const ort_api *, const void *info, void **kernel);
  void *(*KernelComputeV2)(void *kernel, void *context);
} ort_op;

#endif

/* The few parts of TFLite's C interface that the adapter uses. No wheel carries the real header;
 * tests/test_abi.py holds these layouts to it. */
#ifndef ONDEVICE_TFLITE_ABI_H
#define ONDEVICE_TFLITE_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { LITE_OK = 0, LITE_ERROR = 1 };
enum { LITE_FLOAT32 = 1, LITE_INT32 = 2, LITE_UINT8 = 3 };
enum { LITE_ARENA = 2, LITE_DYNAMIC = 4, LITE_CUSTOM = 32, LITE_ALLOW_DYNAMIC_TENSORS = 1 };

typedef struct {
  int size;
  int data[];
} lite_ints;

/* Whole, because the context holds an array of them. */
typedef struct {
  int type;
  void *data;
  lite_ints *dims;
  int32_t unused_params[2];
  int allocation_type;
  size_t bytes;
  void *unused_pointers[3];
  int32_t unused_flags[2];
  void *unused_quantization[3];
  const lite_ints *dims_signature;
} lite_tensor;

typedef struct {
  lite_ints *inputs, *outputs;
  void *unused[2];
  void *user_data;
} lite_node;

typedef struct lite_context lite_context;

/* Whole, because it is passed by value. */
typedef struct {
  void *(*init)(lite_context *, const char *, size_t);
  void (*free)(lite_context *, void *);
  int (*prepare)(lite_context *, lite_node *);
  int (*invoke)(lite_context *, lite_node *);
  void *profiling_string;
  int32_t builtin_code;
  const char *custom_name;
  int version;
  void *unused[2];
  uint64_t inplace_operator;
} lite_registration;

typedef struct lite_delegate {
  void *data_;
  int (*Prepare)(lite_context *, struct lite_delegate *);
  void *unused[3];
  int64_t flags;
  void *opaque_delegate_builder;
} lite_delegate;

typedef struct {
  lite_delegate *delegate;
  lite_ints *nodes_to_replace;
} lite_delegate_params;

struct lite_context {
  size_t tensors_size;
  int (*GetExecutionPlan)(lite_context *, lite_ints **);
  lite_tensor *tensors;
  void *impl_;
  int (*ResizeTensor)(lite_context *, lite_tensor *, lite_ints *);
  void (*ReportError)(lite_context *, const char *, ...);
  void *AddTensors;
  int (*GetNodeAndRegistration)(lite_context *, int, lite_node **, lite_registration **);
  int (*ReplaceNodeSubsetsWithDelegateKernels)(lite_context *, lite_registration,
                                               const lite_ints *, lite_delegate *);
};

#endif

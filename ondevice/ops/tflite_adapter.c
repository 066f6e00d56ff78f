/* Gives TFLite the custom ops as an external delegate, which links against nothing.
 * A delegate is the one route that Python's and Java's interpreters both offer. */
#include <stdlib.h>
#include <string.h>

#include "ops.h"
#include "tflite_abi.h"

static const int types[] = {
    [OD_UINT8] = LITE_UINT8, [OD_INT32] = LITE_INT32, [OD_FLOAT32] = LITE_FLOAT32};

/* The replaced node's own tensors: the delegate's node lists them in another order. */
typedef struct {
  const od_op *op;
  int inputs[OD_MAX_TENSORS], outputs[OD_MAX_TENSORS];
} kernel;

typedef struct {
  od_call call;
  lite_context *context;
  const kernel *node;
} lite_call;

static lite_ints *new_ints(int size) {
  lite_ints *ints = malloc(sizeof(lite_ints) + (size_t)size * sizeof(int));
  if (ints) ints->size = size;
  return ints;
}

static int holds(const lite_ints *ints, int value) {
  for (int i = 0; ints && i < ints->size; i++) {
    if (ints->data[i] == value) return 1;
  }
  return 0;
}

static const od_op *op_at(lite_context *context, int index, lite_node **node) {
  lite_registration *found;
  if (context->GetNodeAndRegistration(context, index, node, &found) != LITE_OK) return NULL;
  if (found->builtin_code != LITE_CUSTOM || !found->custom_name) return NULL;
  for (const od_op *const *op = od_ops; *op; op++) {
    if (strcmp(found->custom_name, (*op)->name) == 0) return *op;
  }
  return NULL;
}

static int copy_checked(lite_context *context, const lite_ints *given, int count,
                        const od_type *expected, int *indices) {
  if (given->size != count) return 0;
  for (int i = 0; i < count; i++) {
    int index = indices[i] = given->data[i];
    if (index < 0 || (size_t)index >= context->tensors_size) return 0;
    if (context->tensors[index].type != types[expected[i]]) return 0;
  }
  return 1;
}

/* TFLite checks this for its own ops only. Sizing such an output would free memory in use. */
static int shares_an_output(const kernel *self) {
  for (int i = 0; i < self->op->output_count; i++) {
    for (int j = 0; j < self->op->input_count; j++) {
      if (self->outputs[i] == self->inputs[j]) return 1;
    }
    for (int j = 0; j < i; j++) {
      if (self->outputs[i] == self->outputs[j]) return 1;
    }
  }
  return 0;
}

/* A sparse constant, for one, has fewer bytes than its shape says. */
static int is_whole(const lite_tensor *tensor) {
  if (!tensor->data || !tensor->dims || tensor->dims->size > OD_MAX_RANK) return 0;
  size_t bytes = tensor->type == LITE_UINT8 ? 1 : 4;
  for (int axis = 0; axis < tensor->dims->size; axis++) {
    int size = tensor->dims->data[axis];
    if (size < 0 || __builtin_mul_overflow(bytes, (size_t)size, &bytes)) return 0;
  }
  return bytes <= tensor->bytes;
}

static void *init(lite_context *context, const char *buffer, size_t length) {
  (void)length;
  const lite_ints *nodes = ((const lite_delegate_params *)(const void *)buffer)->nodes_to_replace;
  lite_node *node;
  const od_op *op = nodes->size == 1 ? op_at(context, nodes->data[0], &node) : NULL;
  kernel *self = op ? malloc(sizeof(kernel)) : NULL;
  if (self && copy_checked(context, node->inputs, op->input_count, op->inputs, self->inputs) &&
      copy_checked(context, node->outputs, op->output_count, op->outputs, self->outputs)) {
    self->op = op;
    if (!shares_an_output(self)) return self;
  }
  free(self);
  return NULL;
}

static void release(lite_context *context, void *self) {
  (void)context;
  free(self);
}

static int prepare(lite_context *context, lite_node *node) {
  const kernel *self = node->user_data;
  if (!self) {
    context->ReportError(context, "ondevice: an op has the wrong tensors: the file is damaged");
    return LITE_ERROR;
  }
  /* Outputs of a fixed shape stay in the arena, which lets XNNPACK take the layers after them.
   * The arena has no room for an output that nothing reads. */
  for (int i = 0; i < self->op->output_count; i++) {
    lite_tensor *tensor = &context->tensors[self->outputs[i]];
    int in_arena = holds(node->outputs, self->outputs[i]) && !holds(tensor->dims_signature, -1);
    if (!in_arena && tensor->allocation_type == LITE_ARENA) {
      tensor->allocation_type = LITE_DYNAMIC;
      tensor->data = NULL;
    }
  }
  return LITE_OK;
}

static void *output(od_call *call, int index, int rank, const int64_t *dims) {
  lite_call *self = (lite_call *)call;
  lite_tensor *tensor = &self->context->tensors[self->node->outputs[index]];
  int same = is_whole(tensor) && tensor->dims->size == rank;
  for (int i = 0; same && i < rank; i++) same = tensor->dims->data[i] == dims[i];
  if (tensor->allocation_type != LITE_DYNAMIC) {
    return same && tensor->allocation_type == LITE_ARENA ? tensor->data : NULL;
  }
  if (same) return tensor->data;
  lite_ints *shape = new_ints(rank); /* ResizeTensor takes it over. */
  if (!shape) return NULL;
  for (int i = 0; i < rank; i++) shape->data[i] = (int)dims[i];
  return self->context->ResizeTensor(self->context, tensor, shape) == LITE_OK ? tensor->data : NULL;
}

static int invoke(lite_context *context, lite_node *node) {
  lite_call self = {.call.output = output, .context = context, .node = node->user_data};
  const char *error = NULL;
  for (int i = 0; i < self.node->op->input_count && !error; i++) {
    const lite_tensor *tensor = &context->tensors[self.node->inputs[i]];
    od_tensor *input = &self.call.inputs[i];
    if (!is_whole(tensor)) {
      error = "an input is empty, is cut short or has too many dimensions";
      continue;
    }
    input->rank = tensor->dims->size;
    for (int axis = 0; axis < input->rank; axis++) input->dims[axis] = tensor->dims->data[axis];
    input->data = tensor->data;
  }
  if (!error) error = self.node->op->run(&self.call);
  if (error) context->ReportError(context, "ondevice: %s", error);
  return error ? LITE_ERROR : LITE_OK;
}

/* Replaces one node at a time, so that each gets a kernel of its own. */
static int claim_nodes(lite_context *context, lite_delegate *delegate) {
  const lite_registration registration = {
      .init = init, .free = release, .prepare = prepare, .invoke = invoke,
      .custom_name = "OndeviceDelegate", .version = 1};
  lite_ints *plan, *one = new_ints(1);
  int status = one ? context->GetExecutionPlan(context, &plan) : LITE_ERROR;
  for (int i = 0; status == LITE_OK && i < plan->size; i++) {
    lite_node *node;
    if (!op_at(context, plan->data[i], &node)) continue;
    one->data[0] = plan->data[i];
    status = context->ReplaceNodeSubsetsWithDelegateKernels(context, registration, one, delegate);
    if (status == LITE_OK) status = context->GetExecutionPlan(context, &plan);
    i = -1; /* The plan has been rebuilt. */
  }
  free(one);
  return status;
}

OD_EXPORT lite_delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count,
                                                       void (*report)(const char *)) {
  (void)keys, (void)values, (void)count, (void)report;
  lite_delegate *delegate = malloc(sizeof(lite_delegate));
  if (delegate) {
    *delegate = (lite_delegate){.Prepare = claim_nodes, .flags = LITE_ALLOW_DYNAMIC_TENSORS};
  }
  return delegate;
}

OD_EXPORT void tflite_plugin_destroy_delegate(lite_delegate *delegate) { free(delegate); }

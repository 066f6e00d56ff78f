/* A stand-in for TFLite, with one node. TFLite checks next to nothing about a custom op's node, so
 * the faults here are what a model file can say: any tensors, of any type, storage and size. */
#include "fuzz.h"
#include "tflite_abi.h"

lite_delegate *tflite_plugin_create_delegate(char **, char **, size_t, void (*)(const char *));
void tflite_plugin_destroy_delegate(lite_delegate *);

enum { CONSTANT = 1, MOST_FAULTS = 4, RUNS = 2 };
enum { NONE, INPUT, OUTPUT, TYPE, STORAGE, SPARSE, COUNT, KINDS };

static const int types[] = {
    [OD_UINT8] = LITE_UINT8, [OD_INT32] = LITE_INT32, [OD_FLOAT32] = LITE_FLOAT32};

static trial *now;
static lite_node node;
static lite_ints *plan;
static lite_registration original, claimed;

static lite_ints *counting(int first, int size) {
  lite_ints *ints = malloc(sizeof(lite_ints) + (size_t)size * sizeof(int));
  for (ints->size = 0; ints->size < size; ints->size++) ints->data[ints->size] = first + ints->size;
  return ints;
}

static void report(lite_context *context, const char *format, ...) {}

static int get_plan(lite_context *context, lite_ints **found) {
  *found = plan;
  return LITE_OK;
}

static int get_node(lite_context *context, int index, lite_node **found, lite_registration **kind) {
  *found = &node, *kind = &original;
  return LITE_OK;
}

static int replace(lite_context *context, lite_registration registration, const lite_ints *nodes,
                   lite_delegate *delegate) {
  lite_delegate_params params = {delegate, (lite_ints *)nodes};
  claimed = registration;
  node.user_data = claimed.init(context, (const char *)&params, 0);
  plan->size = 0;
  return LITE_OK;
}

static int resize(lite_context *context, lite_tensor *resized, lite_ints *shape) {
  int64_t dims[OD_MAX_RANK];
  for (int i = 0; i < shape->size; i++) dims[i] = shape->data[i];
  free(resized->dims), free(resized->data);
  resized->dims = shape;
  resized->data = allocate(now, 0, resized->type == LITE_UINT8 ? 1 : 4, shape->size, dims);
  resized->bytes = now->outputs[0].bytes;
  now->outputs[0].data = NULL;
  return resized->data ? LITE_OK : LITE_ERROR;
}

static lite_tensor copy_of(const tensor *given, od_type type) {
  lite_tensor made = {.type = types[type], .allocation_type = CONSTANT, .bytes = given->bytes};
  made.data = memcpy(malloc(given->bytes), given->data, given->bytes);
  made.dims = counting(0, given->rank);
  for (int i = 0; i < given->rank; i++) made.dims->data[i] = (int)given->dims[i];
  return made;
}

/* Returns whether it changed anything. */
static int damage(lite_tensor *tensors, int count) {
  int kind = draw(now) % KINDS, place = draw(now), value = draw(now);
  lite_tensor *chosen = &tensors[place % count];
  lite_ints *wires = kind == INPUT ? node.inputs : node.outputs;
  if ((kind == INPUT || kind == OUTPUT) && wires->size) {
    wires->data[place % wires->size] = value % (count + 2) - 1;
  } else if (kind == TYPE && !chosen->dims) {
    chosen->type = value % 4;
  } else if (kind == STORAGE && !chosen->dims) { /* An output whose shape the file has fixed. */
    tensor shape = {.rank = value % 4, .bytes = chosen->type == LITE_UINT8 ? 1 : 4};
    for (int i = 0; i < shape.rank; i++) shape.bytes *= (size_t)(shape.dims[i] = draw(now) % 40);
    shape.data = calloc(shape.bytes, 1);
    int type = chosen->type;
    *chosen = copy_of(&shape, OD_UINT8);
    chosen->type = type, chosen->allocation_type = value < 128 ? LITE_ARENA : CONSTANT;
    free(shape.data);
  } else if (kind == SPARSE && chosen->allocation_type == CONSTANT) {
    chosen->bytes /= 2; /* A sparse constant stores less than its shape says. */
    chosen->data = realloc(chosen->data, chosen->bytes);
  } else if (kind == COUNT && wires->size) {
    wires->size--;
  }
  return kind != NONE;
}

int run_in_tflite(trial *self) {
  const od_op *op = (now = self)->op;
  int inputs = op->input_count, count = inputs + op->output_count, damaged = 0;
  lite_tensor *tensors = calloc((size_t)count, sizeof(lite_tensor));
  for (int i = 0; i < inputs; i++) tensors[i] = copy_of(&self->inputs[i], op->inputs[i]);
  for (int i = inputs; i < count; i++) {
    tensors[i] = (lite_tensor){.type = types[op->outputs[i - inputs]]};
    tensors[i].allocation_type = LITE_DYNAMIC;
  }
  node = (lite_node){.inputs = counting(0, inputs), .outputs = counting(inputs, count - inputs)};
  original = (lite_registration){.builtin_code = LITE_CUSTOM, .custom_name = op->name};
  plan = counting(0, 1);
  for (int i = 0; i < MOST_FAULTS; i++) damaged |= damage(tensors, count);

  lite_context context = {
      .tensors_size = (size_t)count,
      .tensors = tensors,
      .GetExecutionPlan = get_plan,
      .ResizeTensor = resize,
      .ReportError = report,
      .GetNodeAndRegistration = get_node,
      .ReplaceNodeSubsetsWithDelegateKernels = replace,
  };
  lite_delegate *delegate = tflite_plugin_create_delegate(NULL, NULL, 0, NULL);
  int status = delegate->Prepare(&context, delegate) || claimed.prepare(&context, &node);
  for (int i = 0; i < RUNS && status == LITE_OK; i++) status = claimed.invoke(&context, &node);
  claimed.free(&context, node.user_data);
  tflite_plugin_destroy_delegate(delegate);

  for (int i = 0; i < count; i++) {
    if (i < inputs) free(tensors[i].data);
    else self->outputs[i - inputs] = (tensor){.data = tensors[i].data, .bytes = tensors[i].bytes};
    free(tensors[i].dims);
  }
  free(tensors), free(plan), free(node.inputs), free(node.outputs);
  return status == LITE_OK && !damaged;
}

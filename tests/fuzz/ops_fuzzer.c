/* libFuzzer's target: a kernel gets any tensors, alone and then through one adapter. Neither may
 * touch memory that is not its own, and both must give the same outputs.
 *
 * The bytes are an op, a runtime, each input, then faults. An input is its rank, 16 bits for each
 * dimension, and a pattern to fill it with, after its length.
 */
#include <stdio.h>

#include "fuzz.h"

enum { LARGEST_INPUT = 1 << 17, LARGEST_OUTPUT = 1 << 20, RUNTIMES = 3 };

typedef struct {
  od_call call;
  trial *trial;
} direct_call;

int draw(trial *self) { return self->at < self->end ? *self->at++ : 0; }

size_t width_of(od_type type) { return type == OD_UINT8 ? 1 : 4; }

/* Returns 0 if the tensor would have more than `most` bytes. */
static int reserve(tensor *made, size_t width, size_t most) {
  double bytes = (double)width;
  for (int i = 0; i < made->rank; i++) bytes *= (double)made->dims[i];
  free(made->data);
  made->bytes = bytes > (double)most ? 0 : (size_t)bytes;
  made->data = bytes > (double)most ? NULL : malloc(made->bytes);
  return made->data != NULL;
}

void *allocate(trial *self, int index, size_t width, int rank, const int64_t *dims) {
  static uint8_t litter; /* Differs between two runs, so a byte that is left unwritten shows. */
  tensor *made = &self->outputs[index];
  assert(index < self->op->output_count && rank <= OD_MAX_RANK);
  made->rank = rank;
  for (int i = 0; i < rank; i++) assert((made->dims[i] = dims[i]) > 0);
  if (!reserve(made, width, draw(self) == 1 ? 0 : LARGEST_OUTPUT)) return NULL;
  return memset(made->data, ++litter, made->bytes);
}

static int draw_input(trial *self, tensor *input, od_type type) {
  input->rank = draw(self) % (OD_MAX_RANK + 2);
  for (int i = 0; i < input->rank; i++) {
    input->dims[i] = draw(self);
    input->dims[i] += draw(self) << 8;
  }
  if (!reserve(input, width_of(type), LARGEST_INPUT)) return 0;
  size_t period = (size_t)draw(self) + 1;
  uint8_t *data = input->data, pattern[256];
  for (size_t i = 0; i < period; i++) pattern[i] = (uint8_t)draw(self);
  for (size_t i = 0; i < input->bytes; i += period) {
    memcpy(data + i, pattern, input->bytes - i < period ? input->bytes - i : period);
  }
  return 1;
}

static void *direct_output(od_call *call, int index, int rank, const int64_t *dims) {
  trial *self = ((direct_call *)call)->trial;
  return allocate(self, index, width_of(self->op->outputs[index]), rank, dims);
}

static int run_directly(trial *self) {
  direct_call direct = {.call.output = direct_output, .trial = self};
  for (int i = 0; i < self->op->input_count; i++) {
    const tensor *input = &self->inputs[i];
    if (input->rank > OD_MAX_RANK) return 0;
    direct.call.inputs[i] = (od_tensor){.data = input->data, .rank = input->rank};
    memcpy(direct.call.inputs[i].dims, input->dims, (size_t)input->rank * sizeof(int64_t));
  }
  return self->op->run(&direct.call) == NULL;
}

/* Says so once, which lets the test see that the seeds get past every check. */
static void announce(int op, int runtime) {
  static const char *const names[] = {"onnxruntime", "tflite", "tensorflow"};
  static char said[OD_MAX_OPS][RUNTIMES];
  if (!said[op][runtime]) printf("%s ran in %s\n", od_ops[op]->name, names[runtime]);
  said[op][runtime] = 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int (*const runtimes[])(trial *) = {run_in_onnxruntime, run_in_tflite, run_in_tensorflow};
  trial adapted = {.at = data, .end = data + size};
  int op = draw(&adapted) % OD_MAX_OPS, runtime = draw(&adapted) % RUNTIMES;
  int drawn = (adapted.op = od_ops[op]) != NULL;
  for (int i = 0; drawn && i < adapted.op->input_count; i++) {
    drawn = draw_input(&adapted, &adapted.inputs[i], adapted.op->inputs[i]);
  }
  trial alone = adapted;
  alone.at = alone.end;
  int works = drawn && run_directly(&alone);
  if (drawn && runtimes[runtime](&adapted)) {
    assert(works);
    for (int i = 0; i < alone.op->output_count; i++) {
      assert(alone.outputs[i].bytes == adapted.outputs[i].bytes);
      assert(memcmp(alone.outputs[i].data, adapted.outputs[i].data, alone.outputs[i].bytes) == 0);
    }
    announce(op, runtime);
  }
  for (int i = 0; i < OD_MAX_TENSORS; i++) {
    free(adapted.inputs[i].data), free(adapted.outputs[i].data), free(alone.outputs[i].data);
  }
  return 0;
}

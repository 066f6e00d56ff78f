/* Opens any bytes as a model, and runs whatever opens. It names each status once. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ondevice.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Most of a file is weights, so most changes are aimed at a few bytes of its metadata. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  static const char key[] = "\"engine\":";
  size_t at = 0;
  while (at + sizeof key < size && memcmp(data + at, key, sizeof key - 1) != 0) at++;
  at += seed / 8 % (size < 30000 ? 1500 : 3200) /* Taggers and correctors have longer indexes. */;
  if (seed % 8 == 0 || at + 8 > size) return LLVMFuzzerMutate(data, size, most);
  if (seed % 8 == 1) return LLVMFuzzerMutate(data + at, 8, 8), size;
  while (at + 1 < size && (data[at] < '0' || data[at] > '9')) at++;
  data[at] = (uint8_t)('0' + seed / 12000 % 10);
  return size;
}

static void correct(const uint8_t *data, size_t size) {
  static const char text[] = "Teh freind’s dont gohome to day, ÉLAN 今天 internationalisations";
  static int has_opened;
  ondevice_corrector *model;
  if (ondevice_corrector_open(data, size, &model, NULL) != ONDEVICE_OK) return;
  if (!has_opened++) puts("corrector"), fflush(stdout);
  ondevice_corrector_state *state = ondevice_corrector_state_new(model);
  const ondevice_correcting typing = {.typing = 1};
  char out[40];
  if (state) ondevice_corrector_keep(state, (const char *)data, size < 100 ? size : 100);
  if (state) ondevice_correct(state, text, sizeof text - 1, &typing, out, sizeof out);
  if (state) ondevice_correct(state, (const char *)data, size < 300 ? size : 300, NULL, NULL, 0);
  ondevice_corrector_state_free(state);
  ondevice_corrector_close(model);
}

/* The slots lie in the text, in order, and have names and values that the model can give. */
static void parse(const ondevice_model *model, ondevice_state *state, const char *text, size_t size) {
  static int has_found[2];
  ondevice_slot slots[3];
  const size_t count = ondevice_parse(state, text, size, NULL, slots, 3);
  assert(count == ondevice_parse(state, text, size, NULL, NULL, 0));
  for (size_t i = 0, done = 0, length; i < count && i < 3; done = slots[i++].end) {
    assert(done <= slots[i].start && slots[i].start < slots[i].end && slots[i].end <= size);
    const char *name = ondevice_slot_name(model, slots[i].name, &length);
    assert(name && name[length] == 0);
    const char *value = ondevice_slot_value(model, slots[i].value, &length);
    assert(value ? value[length] == 0 : slots[i].value == -1);
    if (!has_found[!value]) puts(value ? "value" : "slot"), fflush(stdout), has_found[!value] = 1;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  correct(data, size);
  static const char *names[] = {"ok", "foreign", "damaged", "unsupported", "memory"};
  ondevice_model *model;
  const char *message;
  ondevice_status status = ondevice_open(data, size, &model, &message);
  assert((status == ONDEVICE_OK) == (model != NULL) && (status == ONDEVICE_OK) == !*message);
  if (names[status]) puts(names[status]), fflush(stdout), names[status] = NULL;
  if (!model) return 0;

  ondevice_state *state = ondevice_state_new(model, 20000);
  const char *texts[] = {"", "waht is the waether, the waether 今天", (const char *)data};
  for (size_t i = 0; state && i < 3; i++) {
    size_t length = i < 2 ? strlen(texts[i]) : size < 300 ? size : 300, label_size;
    ondevice_prediction best = ondevice_predict(state, texts[i], length);
    const char *label = ondevice_label(model, best.label, &label_size);
    assert(label && label[label_size] == 0);
    ondevice_weight words[2];
    ondevice_explain(state, texts[i], length, best.label, words, 2);
    parse(model, state, texts[i], length);
  }
  ondevice_state_free(state);
  ondevice_close(model);
  return 0;
}

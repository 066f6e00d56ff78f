/* Usage: example MODEL TEXT */
#include <stdio.h>
#include <string.h>

#include "ondevice.h"

int main(int argc, char **argv) {
  static char bytes[4000000];
  FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
  if (!file) return fputs("Give a model file and a text.\n", stderr), 2;
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  ondevice_model *model;
  const char *message;
  if (ondevice_open(bytes, size, &model, &message)) return fprintf(stderr, "%s\n", message), 2;
  ondevice_state *state = ondevice_state_new(model, ONDEVICE_DEFAULT_CACHE);
  if (!state) return fputs("Out of memory.\n", stderr), 2;
  ondevice_prediction best;
  ondevice_slot slots[32];
  size_t count = ondevice_parse(state, argv[2], strlen(argv[2]), &best, slots, 32);
  const char *label = ondevice_label(model, best.label, NULL);
  printf("%s %.4f %s\n", label, best.score, best.sure ? "sure" : "not sure");
  for (const ondevice_slot *slot = slots; slot < slots + (count < 32 ? count : 32); slot++) {
    const char *value = ondevice_slot_value(model, slot->value, NULL);
    printf("%s: %.*s%s%s\n", ondevice_slot_name(model, slot->name, NULL),
           (int)(slot->end - slot->start), argv[2] + slot->start, value ? " = " : "",
           value ? value : "");
  }
  ondevice_state_free(state);
  ondevice_close(model);
  return 0;
}

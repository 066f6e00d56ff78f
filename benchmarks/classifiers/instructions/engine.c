/* Usage: engine MODEL. Classifies each line of its input, without the word cache. */
#include <stdio.h>
#include <string.h>

#include "ondevice.h"

int main(int argc, char **argv) {
  static char file[1 << 22], line[1 << 12];
  ondevice_model *model;
  const size_t size = fread(file, 1, sizeof file, fopen(argv[1], "rb"));
  if (ondevice_open(file, size, &model, NULL) != ONDEVICE_OK) return 1;
  ondevice_state *state = ondevice_state_new(model, 0);
  while (fgets(line, sizeof line, stdin)) ondevice_predict(state, line, strlen(line));
  return 0;
}

/* Usage: run_corrector MODEL < TEXT. Prints the corrected text, with "Freind" and "DAY" kept. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ondevice.h"

/* Of just the file's size, so that a sanitizer sees any read past its end. */
static char *read_all(FILE *file, size_t *size) {
  static char buffer[1 << 22];
  *size = fread(buffer, 1, sizeof buffer, file);
  return memcpy(malloc(*size), buffer, *size);
}

static void check(void *end, const ondevice_word *word) {
  assert(word->start >= *(size_t *)end && word->end > word->start && word->count > 0);
  *(size_t *)end = word->end;
}

int main(int argc, char **argv) {
  size_t size, end = 0;
  FILE *file = fopen(argv[argc - 1], "rb");
  char *content = read_all(file, &size);
  ondevice_corrector *model;
  ondevice_model *classifier;
  assert(ondevice_open(content, size, &classifier, NULL) == ONDEVICE_UNSUPPORTED);
  assert(ondevice_corrector_open(content, size, &model, NULL) == ONDEVICE_OK);
  free(content);
  ondevice_corrector_state *state = ondevice_corrector_state_new(model);
  assert(ondevice_correct(state, NULL, 0, NULL, NULL, 0) == 0);

  char *text = read_all(stdin, &size), few[5];
  assert(ondevice_corrector_keep(state, text, size) == ONDEVICE_OK);
  assert(ondevice_correct(state, text, size, NULL, NULL, 0) == size);
  assert(ondevice_corrector_keep(state, NULL, 0) == ONDEVICE_OK);
  assert(ondevice_corrector_keep(state, "Freind\nDAY", 10) == ONDEVICE_OK);
  const ondevice_correcting options = {.each_word = check, .context = &end};
  size_t needed = ondevice_correct(state, text, size, &options, few, sizeof few);
  char *out = malloc(needed);
  assert(ondevice_correct(state, text, size, NULL, out, needed) == needed);
  assert(memcmp(few, out, sizeof few) == 0);
  fwrite(out, 1, needed, stdout);
  free(text), free(out), fclose(file);
  ondevice_corrector_state_free(state);
  ondevice_corrector_close(model);
  return 0;
}

/* Usage: run_engine TEXTS MODEL...
 * TEXTS has each text after its size and a colon. Prints each model's scores for each text, and
 * its first three slots. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ondevice.h"

/* Of just the file's size, so that a sanitizer sees any read past its end. */
static char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  assert(file && fseek(file, 0, SEEK_END) == 0);
  *size = (size_t)ftell(file);
  rewind(file);
  char *content = malloc(*size);
  assert(content && fread(content, 1, *size, file) == *size);
  fclose(file);
  return content;
}

int main(int argc, char **argv) {
  size_t all, size;
  char *texts = read_file(argv[1], &all);
  for (int file = 2; file < argc; file++) {
    ondevice_model *model;
    char *content = read_file(argv[file], &size);
    assert(ondevice_open(content, size, &model, NULL) == ONDEVICE_OK);
    free(content);
    size_t classes = (size_t)ondevice_label_count(model);
    ondevice_state *cached = ondevice_state_new(model, 50000), *plain = ondevice_state_new(model, 0);
    for (size_t at = 0; at < all; at += size) {
      for (size = 0; texts[at] != ':'; at++) size = 10 * size + (size_t)(texts[at] - '0');
      const float *scores = ondevice_scores(cached, texts + ++at, size);
      assert(memcmp(scores, ondevice_scores(plain, texts + at, size), classes * sizeof *scores) == 0);
      for (size_t i = 0; i < classes; i++) printf("%.8g ", (double)scores[i]);
      ondevice_slot slots[2][3];
      size_t count = ondevice_parse(cached, texts + at, size, NULL, slots[0], 3);
      assert(count == ondevice_parse(plain, texts + at, size, NULL, slots[1], 3));
      for (size_t i = 0; i < count && i < 3; i++) {
        const ondevice_slot slot = slots[0][i];
        assert(slot.score == slots[1][i].score);
        printf("%zu %zu %d %d %.8g ", slot.start, slot.end, slot.name, slot.value, (double)slot.score);
      }
      ondevice_weight words[8];
      size_t room = size < 40 ? 8 : 2;
      if (ondevice_explain(plain, texts + at, size, 0, words, room)) assert(words[0].end <= size);
    }
    puts("");
    ondevice_close(model);
    ondevice_state_free(cached);
    ondevice_state_free(plain);
  }
  free(texts);
  return 0;
}

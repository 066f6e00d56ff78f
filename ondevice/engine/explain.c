/* Each word's weight for a label, as in ondevice/runtime/explanation.py. */
#include <math.h>

#include "model.h"

/* Adding up the other classes keeps the digits that `1 - score` would lose. */
static float log_odds(ondevice_state *state, const char *text, size_t size, int label) {
  const float *scores = ondevice_scores(state, text, size), tiny = 1e-30f;
  float own = scores[label], rest = 0;
  if (state->model->is_multi_label) {
    rest = 1 - own > 0x1p-25f ? 1 - own : 0x1p-25f;
  } else {
    for (int i = 0; i < state->model->classes; i++) rest += i == label ? 0 : scores[i];
  }
  return logf((own > tiny ? own : tiny) / (rest > tiny ? rest : tiny));
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

size_t ondevice_explain(ondevice_state *state, const char *text, size_t size, int label,
                        ondevice_weight *words, size_t room) {
  if (size == 0 || label < 0 || label >= state->model->classes) return 0;
  /* A word that starts within the limit is listed, to at most twice that many characters. */
  od_reading further = state->model->reading;
  const size_t limit = (size_t)further.max_bytes;
  const uint8_t *const bytes = (const uint8_t *)text;
  size_t end = 0;
  for (size_t characters = 0; end < smaller(size, 8 * limit); end++) {
    if ((bytes[end] & 0xC0) != 0x80 && characters++ == 2 * limit) break;
  }
  further.max_bytes = (int32_t)end;
  od_reader reader = od_open_text(bytes, size, &further);
  size_t count = 0, read = 0;
  for (od_word word; od_next_word(&reader, &word) && word.length; count++) {
    const size_t start = (size_t)(reader.word_start - bytes);
    if (start >= limit) break;
    od_end_word(&reader);
    read = (size_t)(reader.word_end - bytes); /* No unread word may move up into a gap. */
    if (count < room) words[count] = (ondevice_weight){start, read, 0};
  }
  const float whole = room ? log_odds(state, text, read, label) : 0;
  for (size_t i = 0; i < smaller(count, room); i++) {
    ondevice_weight *word = &words[i];
    const size_t after = smaller(read - word->end, limit - word->start - 1);
    memcpy(state->text, text, word->start);
    state->text[word->start] = ' ';
    memcpy(state->text + word->start + 1, text + word->end, after);
    word->weight = whole - log_odds(state, state->text, word->start + 1 + after, label);
  }
  return count;
}

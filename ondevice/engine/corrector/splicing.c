/* From a text of any length to its correction, as in ondevice/runtime/corrector.py: cutting it into
 * windows, deciding on each word, and putting the pieces together. */
#include <math.h>
#include <string.h>

#include "corrector.h"

enum { CHUNKS_DECIDED = 36, CHUNKS_AROUND = 4 };

/* ---- Splicing */

static od_reader characters(const void *text, size_t size) {
  return (od_reader){.at = text, .end = (const uint8_t *)text + size};
}

typedef struct {
  const char *text;
  size_t text_size;
  int is_curly; /* whether most of its apostrophes are */
  od_placeholders placeholders;
  size_t copied, decided; /* the ends of what is in `out`, and of the last word */
  ondevice_correcting options;
  char *out;
  size_t room, size;
} splice;

static void append(splice *s, const char *bytes, size_t size) {
  if (s->size < s->room) {
    memcpy(s->out + s->size, bytes, size < s->room - s->size ? size : s->room - s->size);
  }
  s->size += size;
}

/* ---- Apostrophes, as in ondevice/text/casing.py */

/* The size of the mark at `at` if it is straight or, by its last byte, this curly one. Else 0. */
static size_t mark_size(const splice *s, size_t at, char straight, char curly) {
  const char *c = s->text + at;
  if (at < s->text_size && *c == straight) return 1;
  return at + 3 <= s->text_size && c[0] == '\xE2' && c[1] == '\x80' && c[2] == curly ? 3 : 0;
}

static size_t apostrophe_size(const splice *s, size_t at) { return mark_size(s, at, '\'', '\x99'); }

static size_t quote_size(const splice *s, size_t at) {
  return apostrophe_size(s, at) + mark_size(s, at, '`', '\x98');
}

OD_SMALL
static size_t stray_apostrophe(const splice *s, size_t start, size_t end) {
  enum { LONGEST_QUOTATION = 1024 };
  const size_t size = apostrophe_size(s, end);
  if (!size || quote_size(s, end + size)) return 0;
  for (size_t at = start; at < end; at++) {
    if (apostrophe_size(s, at)) return 0;
  }
  for (size_t at = start; at-- > 0 && start - at <= LONGEST_QUOTATION;) {
    const size_t quote = quote_size(s, at);
    if (quote && !od_is_letter(s->text[at + quote])) break;
    if (quote && (at == 0 || !od_is_letter(s->text[at - 1]))) return 0;
  }
  return size;
}

/* ---- Deciding */

static size_t spell(const od_vocabulary *v, const od_typed *word, int choice, char *out) {
  if (choice < CHOICES - 1) {
    const size_t size = od_spell(v, word->candidates[choice - 1], out);
    memcpy(out + size, "'s", 2);
    return size + 2 * word->possessive;
  }
  const size_t size = od_spell(v, word->halves[0], out);
  out[size] = ' ';
  return size + 1 + od_spell(v, word->halves[1], out + size + 1);
}

static int is_kept(const od_keep_list *list, const od_typed *word, const char *window) {
  return od_is_kept(list, characters(window + word->start, (size_t)(word->end - word->start)));
}

/* `last` is the word after `word` if the two are joined, and otherwise `word` itself. */
static void decide(ondevice_corrector_state *state, splice *s, size_t offset, od_typed *word,
                   const od_typed *last) {
  ondevice_word found = {.start = offset + (size_t)word->start, .end = offset + (size_t)last->end};
  const char *typed = s->text + found.start, *window = s->text + offset;
  size_t size = found.end - found.start, stray = 0;
  float *chances = word->probabilities;
  if (last != word) {
    memset(chances, 0, sizeof word->probabilities);
    chances[0] = 1 / (1 + expf(word->join));
    chances[1] = 1 / (1 + expf(-word->join));
    word->candidates[0] = word->joined;
  }
  s->decided = found.end;
  if (!s->options.each_word && chances[0] >= 0.5f) return;
  if (is_kept(&state->kept, word, window) || is_kept(&state->kept, last, window) ||
      od_in_placeholder(&s->placeholders, (const uint8_t *)s->text, s->text_size, found.start) ||
      (s->options.typing && found.end + apostrophe_size(s, found.end) == s->text_size)) {
    memset(chances, 0, sizeof word->probabilities);
    chances[0] = 1;
  }
  while (found.count < (s->options.each_word ? ONDEVICE_ALTERNATIVES : 1)) {
    int best = 0;
    for (int i = 1; i < CHOICES; i++) best = chances[i] > chances[best] ? i : best;
    if (!(chances[best] >= 1e-6f)) break;
    ondevice_alternative *alternative = &found.alternatives[found.count];
    *alternative = (ondevice_alternative){typed, size, chances[best]};
    if (best > 0) {
      char spelled[2 * LONGEST_SPELLING + 2], *reading = state->readings[found.count];
      size_t length = spell(&state->model->vocabulary, word, best, spelled);
      int has_apostrophe = 0;
      for (size_t i = 0; i < length; i++) has_apostrophe |= spelled[i] == '\'';
      if (found.count == 0 && has_apostrophe) {
        stray = stray_apostrophe(s, found.start, found.end);
        found.end += stray, size += stray;
      }
      if (stray && !has_apostrophe) spelled[length++] = '\'';
      alternative->text = reading;
      alternative->size = od_restore_case(characters(spelled, length), characters(typed, size),
                                          s->is_curly, reading);
    }
    if (found.count++ == 0) found.change = best > 0 && chances[best] > s->options.caution;
    chances[best] = 0;
  }
  if (s->options.each_word) s->options.each_word(s->options.context, &found);
  if (found.change) {
    append(s, s->text + s->copied, found.start - s->copied);
    append(s, found.alternatives[0].text, found.alternatives[0].size);
    s->copied = found.end;
  }
}

/* Takes the words that begin from `first` up to `last`, in the window that begins at `offset`. */
static void decide_window(ondevice_corrector_state *state, splice *s, size_t offset, size_t first,
                          size_t last) {
  od_judge(state, (const uint8_t *)s->text + offset);
  for (int at = 0; at < state->count; at++) {
    od_typed *word = &state->words[at];
    const size_t start = offset + (size_t)word->start;
    /* The last word has no join, so one that has is followed by another. */
    const int joins = word->join > 0 && (at == 0 || word->join > word[-1].join) &&
                      word->join >= word[1].join;
    if (start >= first && start >= s->decided && start < last) {
      decide(state, s, offset, word, word + joins);
    }
    at += joins;
  }
}

/* ---- Windows, which are counted in chunks: the runs between blanks */

static size_t skip(const char *text, size_t size, size_t at, int blanks) {
  while (at < size && ((uint8_t)text[at] <= ' ') == blanks) at++;
  return at;
}

/* The end of up to `*count` more chunks. Sets `*count` to how many there were. */
static size_t forwards(const char *text, size_t size, size_t at, int *count) {
  int found = 0;
  for (size_t next; found < *count && (next = skip(text, size, at, 1)) < size; found++) {
    at = skip(text, size, next, 0);
  }
  *count = found;
  return at;
}

static size_t backwards(const char *text, size_t at, int count) {
  for (size_t next = at; count > 0; count--, at = next) {
    while (next > 0 && (uint8_t)text[next - 1] <= ' ') next--;
    if (next == 0) break;
    while (next > 0 && (uint8_t)text[next - 1] > ' ') next--;
  }
  return at;
}

OD_SMALL
size_t ondevice_correct(ondevice_corrector_state *state, const char *text, size_t size,
                        const ondevice_correcting *options, char *out, size_t room) {
  splice s = {.text = text, .text_size = size, .out = out, .room = out ? room : 0};
  if (options) s.options = *options;
  size_t apostrophes[4] = {0}; /* by their size */
  for (size_t at = 0; at < size; at++) apostrophes[apostrophe_size(&s, at)]++;
  s.is_curly = apostrophes[3] > apostrophes[1];
  int wanted = CHUNKS_DECIDED, around = CHUNKS_AROUND;
  for (size_t first = skip(text, size, 0, 1); first < size;) {
    int decided = wanted, after = around;
    const size_t last = forwards(text, size, first, &decided);
    const size_t start = backwards(text, first, around), end = forwards(text, size, last, &after);
    if (end - start <= MAX_BYTES &&
        od_read_typed(state, (const uint8_t *)text + start, (int)(end - start))) {
      decide_window(state, &s, start, first, last);
    } else if (decided > 1 || around) {
      /* Too much for one run: decide fewer chunks, and at last one without its context. */
      wanted = decided > 1 ? decided / 2 : 1;
      around = decided > 1 ? around : 0;
      continue;
    }
    first = skip(text, size, last, 1);
    wanted = smaller(2 * wanted, CHUNKS_DECIDED);
    around = CHUNKS_AROUND;
  }
  if (size > s.copied) append(&s, text + s.copied, size - s.copied);
  return s.size;
}

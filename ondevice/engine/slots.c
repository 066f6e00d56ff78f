/* Opening a tagger, and finding a text's slots as ondevice/models/tagger.py does. */
#include "model.h"
#include "vectors.h"

OD_SMALL
void od_read_tagger(od_index *index, ondevice_model *model) {
  od_tagger *tagger = &model->tagger;
  const int lanes = model->kernels->lanes;
  od_read_values(index, tagger, model->reading.folding);
  const int cased = od_matrix(index, "tag_capitals", 1, 0).columns;
  tagger->capitals = od_read_bytes(index, "tag_capitals", 1, cased, 2);
  tagger->cased = (uint32_t)cased;
  tagger->lowest_score = od_vector(index, "tag_lowest", 1);

  od_read_bit_dense(index, "tag_first", &tagger->first);
  const int width = tagger->first.columns, classes = model->classes;
  tagger->norm = od_read_norm(index, "tag_norm", width);
  tagger->cues = od_read_rows(index, "tag_cues", OD_CUES, width);
  tagger->taps = od_read_taps(index, lanes, "tag_filters", width);
  const int filters = tagger->taps.columns;
  const od_part by_class = {"tag_classes", 0, 0};
  tagger->classes = od_read_parts(index, lanes, &by_class, 1, classes, classes);
  od_require(index, tagger->classes.columns == filters);
  tagger->gates = od_read_bilstm(index, lanes, "tag_", filters, tagger->recurrent);
  tagger->logits = od_read_dense(index, lanes, "tag_logits", 2 * tagger->recurrent[0].inputs,
                                 OD_TAGS + tagger->names.count);
}

int ondevice_slot_count(const ondevice_model *model) { return model->tagger.names.count; }

const char *ondevice_slot_name(const ondevice_model *model, int index, size_t *size) {
  return od_string(model->tagger.names, index, size);
}

const char *ondevice_slot_value(const ondevice_model *model, int index, size_t *size) {
  return od_string(model->tagger.values, index, size);
}

int od_next_cued_word(const od_tagger *tagger, const uint8_t *text, od_reader *reader,
                      od_word *word, size_t span[2]) {
  if (!od_next_word(reader, word) || word->length == 0) return -1;
  od_end_word(reader);
  const uint8_t *const start = reader->word_start, *end = reader->word_end;
  if (end[-1] == '\'') {
    end--;
  } else if (end - start > 3 && end[-3] == 0xE2 && end[-2] == 0x80 && end[-1] == 0x99) {
    end -= 3; /* the curly one */
  }
  span[0] = (size_t)(start - text), span[1] = (size_t)(end - text);
  const uint32_t initial = *start < 0xC0 ? *start : (*start - 0xC0u) << 6 | (start[1] & 0x3Fu);
  const int is_capital = initial < tagger->cased && tagger->capitals[initial];
  return is_capital | (start > text && start[-1] > ' ') << 1;
}

/* Turns logits, times `factor`, into probabilities. Returns the place of the first largest. */
static int to_chances(float *x, int count, float factor) {
  const float top = largest(x, count);
  int best = 0, i = 0;
  while (best < count - 1 && x[best] != top) best++;
  for (; i + LANES <= count; i += LANES) save(x + i, exponential((load(x + i) - top) * factor));
  for (; i < count; i++) x[i] = expf((x[i] - top) * factor);
  const float share = 1 / total(x, count);
  for (i = 0; i < count; i++) x[i] *= share;
  return best;
}

size_t ondevice_parse(ondevice_state *state, const char *text, size_t size,
                      ondevice_prediction *prediction, ondevice_slot *slots, size_t room) {
  const ondevice_model *model = state->model;
  const od_tagger *tagger = &model->tagger;
  const ondevice_prediction best = ondevice_predict(state, text, size);
  if (prediction) *prediction = best;
  if (tagger->names.count == 0) return 0;
  const int words =
      model->kernels->tag(state, od_open_text((const uint8_t *)text, size, &model->reading));
  float *row = state->tagging.logits, *names = NULL; /* of the open slot, added up */
  float score = 0, after_outside = 1;
  size_t count = 0;
  for (int word = 0, first = 0; word <= words; word++, row += tagger->logits.outputs) {
    const int tag = word < words ? to_chances(row, OD_TAGS, 1) : OD_OUTSIDE;
    if (names && tag == OD_INSIDE) {
      score *= row[OD_INSIDE];
      for (int i = 0; i < tagger->names.count; i++) names[i] += row[OD_TAGS + i];
    } else if (names) {
      ondevice_slot slot = {state->tagging.spans[first][0], state->tagging.spans[word - 1][1],
                            to_chances(names, tagger->names.count, 1 / (float)(word - first)), -1, 0};
      slot.score = score * names[slot.name] * (word < words ? 1 - row[OD_INSIDE] : 1);
      if (slot.score > *tagger->lowest_score && count++ < room) {
        slot.value = od_find_value(tagger, model->reading.folding, slot.name, text + slot.start,
                                   slot.end - slot.start);
        slots[count - 1] = slot;
      }
      names = NULL;
    }
    if (word == words) break;
    if (!names && tag != OD_OUTSIDE) {
      first = word, names = row + OD_TAGS;
      score = row[OD_BEGIN] + row[OD_INSIDE] * after_outside;
    }
    after_outside = row[OD_OUTSIDE];
  }
  return count;
}

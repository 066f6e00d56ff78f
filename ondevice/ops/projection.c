/* The custom op that projects texts. */
#include <string.h>

#include "cpu.h"
#include "ops.h"
#include "simhash.h"

#ifdef OD_HAS_AVX2
static int runs_avx2;
__attribute__((constructor)) static void ask_the_processor(void) { runs_avx2 = od_runs_avx2(); }
#define FASTEST(kernel) (runs_avx2 ? kernel##_avx2 : kernel)
#else
#define FASTEST(kernel) kernel
#endif

/* One byte for each bit. */
static void write_row(const od_projection *projection, int bits, uint8_t *row) {
  uint8_t whole[OD_B_COLUMNS][OD_A_COLUMNS];
  for (int column = 0; column * OD_A_COLUMNS < bits; column++) {
    uint32_t group[OD_A_COLUMNS / 4];
    memcpy(group, projection->groups[column / 8], sizeof group);
    for (int i = 0; i < OD_A_COLUMNS / 4; i++) group[i] = group[i] >> column % 8 & 0x01010101;
    memcpy(whole[column], group, sizeof group);
  }
  memcpy(row, whole, (size_t)bits);
}

void od_write_word(const od_word *word, int bits, uint8_t *row) {
  od_projection projection;
  FASTEST(od_project_word)(word, &projection);
  write_row(&projection, bits, row);
}

static void project(od_reader text, const od_projecting *chosen, uint8_t *rows) {
  if (!chosen->per_word) {
    od_projection projection;
    FASTEST(od_project_text)(text, &projection);
    write_row(&projection, chosen->bits, rows);
    return;
  }
  for (od_word word; od_next_word(&text, &word); rows += chosen->bits) {
    od_write_word(&word, chosen->bits, rows);
  }
}

static int count_words(od_reader text) {
  od_word word;
  while (od_next_word(&text, &word)) continue;
  return text.words_read;
}

const char *od_count_rows(od_call *call, od_projecting *chosen, int32_t **counts) {
  const od_tensor *texts = &call->inputs[0], *options = &call->inputs[1];
  if (texts->rank != 2 || texts->dims[0] < 1 || texts->dims[1] < 1) return OD_NO_TEXT;
  if (!od_read_settings(options, chosen)) return "the op needs four to six settings";
  if (chosen->bits < 1 || chosen->bits > OD_MAX_BITS || chosen->per_word < 0 ||
      chosen->per_word > 1 || !od_can_read(&chosen->reading)) {
    return "a projection setting is out of range: the model file is damaged or too new";
  }
  if (!(*counts = call->output(call, 1, 1, texts->dims))) return "cannot allocate the row counts";
  for (int64_t i = 0; i < texts->dims[0]; i++) {
    (*counts)[i] = chosen->per_word ? count_words(od_open_row(texts, i, &chosen->reading)) : 1;
  }
  return NULL;
}

/* In: texts [batch, n], settings [4 to 6]. Out: bits [batch, rows, K], each text's rows [batch]. */
static const char *run(od_call *call) {
  const od_tensor *texts = &call->inputs[0];
  od_projecting chosen;
  int32_t *counts;
  const char *error = od_count_rows(call, &chosen, &counts);
  if (error) return error;

  int64_t dims[] = {texts->dims[0], 1, chosen.bits};
  for (int64_t i = 0; i < dims[0]; i++) {
    if (counts[i] > dims[1]) dims[1] = counts[i];
  }
  uint8_t *rows = call->output(call, 0, 3, dims);
  if (!rows) return "cannot allocate the bits";
  for (int64_t i = 0; i < dims[0]; i++, rows += dims[1] * dims[2]) {
    project(od_open_row(texts, i, &chosen.reading), &chosen, rows);
    memset(rows + counts[i] * dims[2], 0, (size_t)((dims[1] - counts[i]) * dims[2]));
  }
  return NULL;
}

const od_op od_projection_op = {
    "OndeviceProjection", 2, 2, {OD_UINT8, OD_INT32}, {OD_UINT8, OD_INT32}, run,
};

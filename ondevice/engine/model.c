/* Opening a model. */
#include "model.h"

#include "../ops/cpu.h"

#ifdef OD_HAS_AVX2
const od_instruction_set *od_fastest_kernels(void) {
  return od_runs_avx2() ? &od_networks_avx2 : &od_networks;
}
#else
const od_instruction_set *od_fastest_kernels(void) { return &od_networks; }
#endif

/* Each of these returns the width of the vector that the last layer reads. */

OD_SMALL
static int read_conv(od_index *index, ondevice_model *model) {
  const int width = model->first.columns;
  model->word_norm = od_read_norm(index, "word_norm", width);
  model->second = od_read_taps(index, model->kernels->lanes, "filters", width);
  if (od_has(index, "places")) {
    model->places = od_matrix(index, "places", 1, 0).columns;
    model->place_weights = od_vector(index, "places", model->places);
    model->pooling_floor = od_vector(index, "pooling_floor", 1);
  }
  model->text_norm = od_read_norm(index, "text_norm", model->second.columns + width);
  return model->text_norm.width;
}

OD_SMALL
static int read_sgnn(od_index *index, ondevice_model *model) {
  model->second = od_read_dense(index, model->kernels->lanes, "second", model->first.columns, 0);
  return model->second.columns;
}

OD_SMALL
static int read_proseqo(od_index *index, ondevice_model *model) {
  const int width = model->first.columns;
  model->word_norm = od_read_norm(index, "word_norm", width);
  model->second = od_read_bilstm(index, model->kernels->lanes, "", width, model->recurrent);
  const int units = model->recurrent[0].inputs;
  model->query = od_vector(index, "query", 2 * units);
  return 2 * units;
}

OD_SMALL
static void read_classifier(od_index *index, void *opened) {
  static int (*const readers[OD_NETWORKS])(od_index *, ondevice_model *) = {read_conv, read_sgnn,
                                                                            read_proseqo};
  ondevice_model *model = opened;
  model->kernels = od_fastest_kernels();
  model->labels = index->labels;
  model->classes = index->labels.count;
  model->threshold = index->threshold;
  model->is_multi_label = od_setting(index, "multi_label") != 0;
  model->reading.max_bytes = od_setting(index, "max_bytes");
  model->reading.max_words = od_setting(index, "max_words");
  model->reading.folding = od_setting(index, "folding");
  model->reading.unmask = od_has(index, "unmask") ? od_setting(index, "unmask") : 0;
  int32_t network = od_setting(index, "network");
  if (!od_require_known(index, network < OD_NETWORKS && od_can_read(&model->reading))) return;
  model->network = (od_network)network;
  od_read_bit_dense(index, "first", &model->first);
  int width = readers[network](index, model);
  model->logits = od_read_dense(index, model->kernels->lanes, "logits", width, model->classes);
  if (od_has(index, "scope")) {
    const od_rows column = od_read_rows(index, "scope", width, 1);
    model->scope_bias = od_vector(index, "scope.bias", 1);
    model->scope = od_keep(index, (size_t)width, sizeof *model->scope);
    for (size_t i = 0; model->scope && i < (size_t)width; i++) {
      model->scope[i] = od_weight(&column, i, 0);
    }
  }
  if (od_has(index, "table")) model->table = od_read_gram_table(index, model->classes);
  if (index->slot_list_count) od_read_tagger(index, model);
}

ondevice_status ondevice_open(const void *file, size_t size, ondevice_model **model,
                              const char **message) {
  ondevice_status status;
  *model = od_open(file, size, OD_CLASSIFIER, sizeof **model, read_classifier, &status, message);
  return status;
}

void ondevice_close(ondevice_model *model) {
  if (model) od_free_all(model->memory);
}

const char *ondevice_version(void) { return OD_VERSION; }

int ondevice_label_count(const ondevice_model *model) { return model->classes; }

const char *ondevice_label(const ondevice_model *model, int index, size_t *size) {
  return od_string(model->labels, index, size);
}

double ondevice_threshold(const ondevice_model *model) { return model->threshold; }

int ondevice_is_multi_label(const ondevice_model *model) { return model->is_multi_label; }

int ondevice_max_bytes(const ondevice_model *model) { return model->reading.max_bytes; }

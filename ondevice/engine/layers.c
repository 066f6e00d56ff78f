/* Copies weights out of a file, and repacks them. */
#include "layers.h"

#include <string.h>

#include "../ops/cpu.h"

typedef struct {
  char text[2 * OD_NAME_SIZE];
} role;

static role joined(const char *name, const char *ending) {
  role result = {{0}};
  memcpy(result.text, name, strlen(name));
  memcpy(result.text + strlen(name), ending, strlen(ending));
  return result;
}

static od_packing choose_packing(od_stored matrix, int lanes, int inputs) {
  if (!matrix.is_integer) return OD_FLOATS;
  if (inputs <= OD_MOST_DOT_INPUTS && od_runs_dot_products()) return OD_FOURS;
#ifdef OD_ARM64
  (void)lanes;
  return OD_HALVES;
#else
  return lanes == OD_MOST_LANES ? OD_HALVES : OD_BYTES;
#endif
}

/* For a whole number of up to 11 bits, which loses nothing. */
static uint16_t to_half(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return (uint16_t)(x == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits >> 13 & 0x3FFFF) - (112 << 10)));
}

/* One input's weights for `lanes` outputs, from `output` on. */
static void store(od_dense *layer, int lanes, int input, int output, const float *values) {
  const size_t depth = layer->packing == OD_FOURS ? 4 : 1, panel = OD_PANEL_VECTORS * (size_t)lanes;
  const size_t inputs = (size_t)od_round_up(layer->inputs, (int)depth);
  const size_t column = (size_t)output % panel, within = (size_t)input % depth;
  size_t at = ((size_t)output - column) * inputs + ((size_t)input - within) * panel;
  at += column * depth + within;
  for (int i = 0; i < lanes; i++, at += depth) {
    if (layer->packing == OD_FLOATS) {
      ((float *)layer->weights)[at] = values[i];
    } else if (layer->packing == OD_HALVES) {
      ((uint16_t *)layer->weights)[at] = to_half(values[i]);
    } else {
      ((int8_t *)layer->weights)[at] = (int8_t)values[i];
    }
  }
}

/* A file has one scale for each column, one for all, or none. */
static void read_scale(od_index *index, od_stored matrix, float *scale) {
  role name = joined(matrix.name, ".scale");
  od_stored stored = {name.text, 0, 1, 0};
  scale[0] = 1;
  if (od_has(index, name.text)) {
    stored = od_matrix(index, name.text, 1, 0);
    if (!od_require(index, stored.columns == 1 || stored.columns == matrix.columns)) return;
    od_read_row(index, stored, 0, scale);
  }
  for (int i = stored.columns; i < matrix.columns; i++) scale[i] = scale[0];
}

static void read_bias(od_index *index, const char *of, int length, float *bias) {
  role name = joined(of, ".bias");
  od_stored stored = od_matrix(index, name.text, 1, length);
  if (stored.rows) od_read_row(index, stored, 0, bias);
}

od_dense od_read_parts(od_index *index, int lanes, const od_part *parts, int count, int inputs,
                       int stored_rows) {
  od_stored first = od_matrix(index, parts[0].name, stored_rows, 0);
  int panel = OD_PANEL_VECTORS * lanes, stride = od_round_up(first.columns, lanes);
  od_dense layer = {.inputs = inputs, .columns = first.columns, .part_stride = stride};
  layer.outputs = od_round_up(count * stride, panel);
  layer.packing = choose_packing(first, lanes, inputs);
  const size_t size = layer.packing == OD_FLOATS ? 4 : layer.packing == OD_HALVES ? 2 : 1;
  /* The spare rows fill the last four, and let NEON load past the last line. */
  layer.weights = od_keep(index, (size_t)inputs + 3, (size_t)layer.outputs * size);
  layer.scale = od_keep(index, (size_t)layer.outputs, sizeof(float));
  layer.bias = od_keep(index, (size_t)layer.outputs, sizeof(float));
  float *row = od_keep(index, (size_t)stride, sizeof *row);
  for (int part = 0; part < count; part++) {
    od_stored matrix = od_matrix(index, parts[part].name, stored_rows, first.columns);
    if (!od_require(index, matrix.is_integer == first.is_integer)) break;
    read_scale(index, matrix, layer.scale + part * stride);
    if (parts[part].has_bias) {
      read_bias(index, matrix.name, matrix.columns, layer.bias + part * stride);
    }
    for (int input = 0; input < inputs; input++) {
      od_read_row(index, matrix, parts[part].first_row + input, row);
      for (int column = 0; column < stride; column += lanes) {
        store(&layer, lanes, input, part * stride + column, row + column);
      }
    }
  }
  return layer;
}

od_dense od_read_dense(od_index *index, int lanes, const char *name, int inputs, int columns) {
  od_dense layer = od_read_parts(index, lanes, &(od_part){name, 0, 1}, 1, inputs, inputs);
  od_require(index, columns == 0 || layer.columns == columns);
  return layer;
}

OD_SMALL
od_dense od_read_taps(od_index *index, int lanes, const char *name, int width) {
  const od_part taps[] = {{name, 0, 0}, {name, width, 1}, {name, 2 * width, 0}};
  return od_read_parts(index, lanes, taps, 3, width, 3 * width);
}

OD_SMALL
od_dense od_read_bilstm(od_index *index, int lanes, const char *prefix, int inputs,
                        od_dense recurrent[2]) {
  const role names[] = {joined(prefix, "forward"), joined(prefix, "backward")};
  const od_part parts[] = {{names[0].text, 0, 1}, {names[1].text, 0, 1}};
  const od_dense gates = od_read_parts(index, lanes, parts, 2, inputs, inputs);
  const int units = gates.columns / 4;
  od_require(index, gates.columns == 4 * units);
  for (int i = 0; i < 2; i++) {
    const role name = joined(names[i].text, "_state");
    recurrent[i] = od_read_parts(index, lanes, &(od_part){name.text, 0, 0}, 1, units, units);
    od_require(index, recurrent[i].columns == 4 * units);
  }
  return gates;
}

static void store_bits_row(od_bit_dense *layer, int bit, const float *row) {
  const int byte = bit % OD_A_COLUMNS, shift = bit / OD_A_COLUMNS % 8, half = OD_BLOCK / 2;
  const size_t group = (size_t)(bit / OD_GROUP_BITS);
  layer->used.groups[group][byte] |= (uint8_t)(1 << shift);
  for (int column = 0; column < layer->stride; column += OD_BLOCK, row += OD_BLOCK) {
    const int within = column % layer->panel;
    const size_t place = od_panel_start(layer, group, column - within) +
                         (size_t)((8 * byte + shift) * layer->panel + within);
    if (layer->floats) memcpy(layer->floats + place, row, OD_BLOCK * sizeof *row);
    for (int i = 0; layer->pairs && i < half; i++) {
      layer->pairs[place / 2 + (size_t)i] = (uint16_t)(row[i] + 128 + 256 * (row[i + half] + 128));
    }
  }
}

void od_read_bit_dense(od_index *index, const char *name, od_bit_dense *layer) {
  od_stored matrix = od_matrix(index, name, 0, 0);
  if (!od_require(index, matrix.rows <= OD_MAX_BITS)) return;
  const int stride = od_round_up(matrix.columns, OD_BLOCK), widest = OD_PANEL_BLOCKS * OD_BLOCK;
  layer->columns = matrix.columns;
  layer->stride = stride;
  layer->panel = stride < widest ? stride : widest;
  layer->groups = (size_t)od_round_up(matrix.rows, OD_GROUP_BITS) / OD_GROUP_BITS;
  const size_t size = od_panel_start(layer, 0, od_round_up(stride, layer->panel));
  if (matrix.is_integer) layer->pairs = od_keep(index, size / 2, sizeof *layer->pairs);
  if (!matrix.is_integer) layer->floats = od_keep(index, size, sizeof *layer->floats);
  layer->scale = od_keep(index, (size_t)stride, sizeof(float));
  layer->bias = od_keep(index, (size_t)stride, sizeof(float));
  double *totals = od_keep(index, (size_t)stride, sizeof *totals);
  float *row = od_keep(index, (size_t)stride, sizeof *row);
  if (!row) return;
  read_scale(index, matrix, layer->scale);
  read_bias(index, name, matrix.columns, layer->bias);
  for (int bit = 0; bit < matrix.rows; bit++) {
    od_read_row(index, matrix, bit, row);
    store_bits_row(layer, bit, row);
    for (int i = 0; i < stride; i++) totals[i] += row[i];
  }
  for (int i = 0; i < stride; i++) {
    layer->bias[i] = (float)(layer->bias[i] + totals[i] * layer->scale[i]);
    layer->scale[i] = -layer->scale[i];
  }
  for (int byte = 0; byte < 256; byte++) {
    for (int shift = 0; shift < 8; shift++) {
      uint16_t start = (uint16_t)(shift * layer->panel);
      if (byte >> shift & 1) layer->starts[byte][layer->counts[byte]++] = start;
    }
  }
}

od_rows od_read_rows(od_index *index, const char *name, int rows, int columns) {
  const od_stored stored = od_matrix(index, name, rows, columns);
  const size_t width = (size_t)stored.columns;
  od_rows matrix = {stored.rows, stored.columns, NULL, NULL, NULL};
  const size_t height = (size_t)stored.rows + OD_MOST_LANES; /* A vector may pass the last row. */
  if (stored.is_integer) matrix.integers = od_keep(index, height, width);
  if (!stored.is_integer) matrix.floats = od_keep(index, height, width * sizeof(float));
  matrix.scale = od_keep(index, width + OD_MOST_LANES, sizeof(float));
  float *row = od_keep(index, width, sizeof *row);
  if (!row) return matrix;
  read_scale(index, stored, matrix.scale);
  for (size_t i = 0; i < (size_t)stored.rows; i++) {
    od_read_row(index, stored, (int)i, matrix.floats ? matrix.floats + i * width : row);
    for (size_t j = 0; matrix.integers && j < width; j++) {
      matrix.integers[i * width + j] = (int8_t)row[j];
    }
  }
  return matrix;
}

OD_SMALL
od_norm od_read_norm(od_index *index, const char *name, int width) {
  role gamma = joined(name, ".gamma"), beta = joined(name, ".beta");
  role epsilon = joined(name, ".epsilon");
  od_norm norm = {width, NULL, NULL, NULL};
  norm.gamma = od_vector(index, gamma.text, width);
  norm.beta = od_vector(index, beta.text, width);
  norm.epsilon = od_vector(index, epsilon.text, 1);
  return norm;
}

OD_SMALL
uint8_t *od_read_bytes(od_index *index, const char *name, int rows, int columns, int limit) {
  od_stored matrix = od_matrix(index, name, rows, columns);
  uint8_t *bytes = od_keep(index, (size_t)rows, (size_t)columns), *next = bytes;
  float *row = bytes ? od_allocate(&index->scratch, (size_t)matrix.columns, sizeof *row) : NULL;
  if (!row) return od_keep(index, SIZE_MAX, 1); /* which fails, and says why */
  for (int i = 0; i < rows; i++) {
    od_read_row(index, matrix, i, row);
    for (int j = 0; j < columns; j++) {
      if (!(row[j] >= 0 && row[j] < (float)limit)) return od_require(index, 0) ? bytes : NULL;
      *next++ = (uint8_t)row[j];
    }
  }
  return bytes;
}

OD_SMALL
od_gram_table od_read_gram_table(od_index *index, int classes) {
  od_gram_table table = {.weights = od_read_rows(index, "table", 0, 0)};
  const int slots = table.weights.rows, columns = table.weights.columns;
  od_require(index, slots <= OD_MAX_SLOTS);
  table.opening = od_setting(index, "opening");
  table.keys = od_read_bytes(index, "table.keys", 1, slots, 256);
  if (od_has(index, "table.owners")) {
    int limit = classes < 256 ? classes : 256;
    table.owners = od_read_bytes(index, "table.owners", slots, columns, limit);
  } else {
    od_require(index, columns == classes || (columns == 1 && classes == 2));
  }
  table.bias = od_vector(index, "table.bias", classes);
  return table;
}

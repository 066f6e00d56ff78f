/* Copies weights out of a file, and repacks them. */
#include "layers.h"

#include <string.h>

enum { WIDEST_PAIRS = 32 /* columns in the widest vector of pairs */ };

typedef struct {
  char text[2 * OD_NAME_SIZE];
} role;

static role joined(const char *name, const char *ending) {
  role result = {{0}};
  memcpy(result.text, name, strlen(name));
  memcpy(result.text + strlen(name), ending, strlen(ending));
  return result;
}

static float *row_buffer(od_index *index, od_stored matrix) {
  return od_keep(index, (size_t)matrix.columns, sizeof(float));
}

static od_weights new_weights(od_index *index, int is_integer, int rows, int columns) {
  void *memory = od_keep(index, (size_t)rows, (size_t)columns * (is_integer ? 1 : sizeof(float)));
  return is_integer ? (od_weights){memory, NULL} : (od_weights){NULL, memory};
}

static void store(od_weights weights, size_t place, const float *values, int count) {
  if (weights.floats) memcpy(weights.floats + place, values, (size_t)count * sizeof *values);
  for (int i = 0; weights.integers && i < count; i++) {
    weights.integers[place + (size_t)i] = (int8_t)values[i];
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
  od_dense layer = {inputs,       first.columns, stride, od_round_up(count * stride, panel),
                    {NULL, NULL}, NULL,          NULL};
  layer.weights = new_weights(index, first.is_integer, inputs, layer.outputs);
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
        int output = part * stride + column;
        size_t line = (size_t)(output / panel) * (size_t)inputs + (size_t)input;
        store(layer.weights, line * (size_t)panel + (size_t)(output % panel), row + column, lanes);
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

void od_read_bit_dense(od_index *index, const char *name, od_bit_dense *layer) {
  od_stored matrix = od_matrix(index, name, 0, 0);
  od_require(index, matrix.rows <= OD_MAX_BITS);
  size_t stride = (size_t)od_round_up(matrix.columns, WIDEST_PAIRS), half = stride / 2;
  layer->columns = matrix.columns;
  layer->stride = (int)stride;
  if (matrix.is_integer) layer->pairs = od_keep(index, OD_MAX_BITS, half * sizeof(uint16_t));
  if (!matrix.is_integer) layer->floats = od_keep(index, OD_MAX_BITS, stride * sizeof(float));
  layer->scale = od_keep(index, stride, sizeof(float));
  layer->bias = od_keep(index, stride, sizeof(float));
  float *row = od_keep(index, stride, sizeof *row);
  if (!row) return;
  read_scale(index, matrix, layer->scale);
  read_bias(index, name, matrix.columns, layer->bias);
  for (int bit = 0; bit < matrix.rows; bit++) {
    int group = bit / (8 * OD_A_COLUMNS), byte = bit % OD_A_COLUMNS, shift = bit / OD_A_COLUMNS % 8;
    size_t place = (size_t)((group * OD_A_COLUMNS + byte) * 8 + shift);
    layer->used.groups[group][byte] |= (uint8_t)(1 << shift);
    od_read_row(index, matrix, bit, layer->floats ? layer->floats + place * stride : row);
    for (size_t i = 0; layer->pairs && i < half; i++) {
      layer->pairs[place * half + i] = (uint16_t)(row[i] + 128 + 256 * (row[i + half] + 128));
    }
  }
  for (int byte = 0; byte < 256; byte++) {
    for (uint8_t shift = 0; shift < 8; shift++) {
      if (byte >> shift & 1) layer->places[byte][layer->counts[byte]++] = shift;
    }
  }
}

od_norm od_read_norm(od_index *index, const char *name, int width) {
  role gamma = joined(name, ".gamma"), beta = joined(name, ".beta");
  role epsilon = joined(name, ".epsilon");
  od_norm norm = {width, NULL, NULL, NULL};
  norm.gamma = od_vector(index, gamma.text, width);
  norm.beta = od_vector(index, beta.text, width);
  norm.epsilon = od_vector(index, epsilon.text, 1);
  return norm;
}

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

od_gram_table od_read_gram_table(od_index *index, int classes) {
  od_stored matrix = od_matrix(index, "table", 0, 0);
  od_gram_table table = {matrix.rows, matrix.columns, 0, NULL, NULL, {NULL, NULL}, NULL, NULL};
  od_require(index, table.slots <= OD_MAX_SLOTS);
  table.opening = od_setting(index, "opening");
  table.keys = od_read_bytes(index, "table.keys", 1, table.slots, 256);
  if (od_has(index, "table.owners")) {
    int limit = classes < 256 ? classes : 256;
    table.owners = od_read_bytes(index, "table.owners", table.slots, table.columns, limit);
  } else {
    od_require(index, table.columns == classes || (table.columns == 1 && classes == 2));
  }
  table.bias = od_vector(index, "table.bias", classes);
  table.weights = new_weights(index, matrix.is_integer, table.slots, table.columns);
  table.scale = row_buffer(index, matrix);
  float *row = row_buffer(index, matrix);
  if (!row) return table;
  read_scale(index, matrix, table.scale);
  for (int slot = 0; slot < table.slots; slot++) {
    od_read_row(index, matrix, slot, row);
    store(table.weights, (size_t)slot * (size_t)table.columns, row, table.columns);
  }
  return table;
}

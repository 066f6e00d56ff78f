#include "index.h"

#include <string.h>

#include "json.h"

enum { FORMAT_VERSION = 1, MOST_RECORDS = 256, FIELDS = 7, LARGEST_FILE = 256000000 };

#define FIRST_KEY "\"format_version\""
#define DAMAGED(cause) "The file is damaged: " cause ". Copy it again, or export it again."

static const struct {
  char name[8];
  uint8_t halves; /* of a byte, in one element */
} types[] = {{"", 0},     {"float32", 8}, {"float16", 4}, {"int8", 2},
             {"uint8", 2}, {"int4", 1},    {"uint4", 1}};

static int check(od_index *index, int holds, ondevice_status status, const char *message) {
  if (!holds && index->status == ONDEVICE_OK) {
    index->status = status;
    index->message = message;
  }
  return index->status == ONDEVICE_OK;
}

int od_require(od_index *index, int holds) {
  return check(index, holds, ONDEVICE_DAMAGED, DAMAGED("its index does not fit its weights"));
}

static int require_json(od_index *index, int holds) {
  return check(index, holds, ONDEVICE_DAMAGED, DAMAGED("its metadata is cut short or malformed"));
}

int od_require_known(od_index *index, int holds) {
  return check(index, holds, ONDEVICE_UNSUPPORTED,
               "A later release wrote the file. Upgrade ondevice-text, or use its stock runtime.");
}

void *od_keep(od_index *index, size_t count, size_t size) {
  if (index->status != ONDEVICE_OK) return NULL;
  void *memory = od_allocate(index->kept, count, size);
  check(index, memory != NULL, ONDEVICE_NO_MEMORY, OD_NO_MEMORY);
  return memory;
}

/* ---- The checksum */

typedef struct {
  uint32_t value, table[4][256];
} crc32;

static void start_crc(crc32 *crc) {
  crc->value = 0xFFFFFFFF;
  for (int slice = 0; slice < 4; slice++) {
    for (uint32_t byte = 0; byte < 256; byte++) {
      uint32_t value = slice ? crc->table[slice - 1][byte] : byte;
      for (int bit = 0; bit < 8; bit++) value = value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
      crc->table[slice][byte] = value;
    }
  }
}

static uint32_t little_endian(const uint8_t *at) {
  return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static void add_bytes(crc32 *crc, const void *bytes, size_t size) {
  const uint8_t *at = bytes;
  uint32_t value = crc->value;
  for (; size >= 4; size -= 4, at += 4) {
    value ^= little_endian(at);
    value = crc->table[3][value & 255] ^ crc->table[2][value >> 8 & 255] ^
            crc->table[1][value >> 16 & 255] ^ crc->table[0][value >> 24];
  }
  for (; size > 0; size--) value = value >> 8 ^ crc->table[0][(value ^ *at++) & 255];
  crc->value = value;
}

static uint32_t add_number(crc32 *crc, uint32_t number) {
  uint8_t bytes[4];
  for (int i = 0; i < 4; i++) bytes[i] = (uint8_t)(number >> 8 * i & 255);
  add_bytes(crc, bytes, 4);
  return number;
}

static void add_text(crc32 *crc, const char *text, size_t size) {
  add_number(crc, (uint32_t)size);
  add_bytes(crc, text, size);
}

/* ---- The metadata */

/* The entry is the last object in the file that begins with its first key. */
static od_json find_entry(const uint8_t *file, size_t size) {
  const size_t length = sizeof FIRST_KEY - 1;
  for (size_t at = size > length ? size - length : 0; at > 0; at--) {
    if (file[at] != '"' || memcmp(file + at, FIRST_KEY, length) != 0) continue;
    while (at > 1 && file[at - 1] <= ' ') at--;
    if (file[at - 1] == '{') return (od_json){file + at - 1, file + size, 0};
  }
  return (od_json){NULL, NULL, 1};
}

static size_t count_items(od_json json) {
  size_t count = 0;
  while (od_json_next(&json, '[', &count)) od_json_skip(&json);
  return count;
}

OD_SMALL
static od_strings read_strings(od_index *index, od_json json, crc32 *crc) {
  od_json after = json;
  od_json_skip(&after);
  size_t count = count_items(json), room = (size_t)(after.at - json.at);
  require_json(index, count > 0 && count <= OD_LONGEST_SIDE);
  /* No string is longer than its JSON. */
  od_strings strings = {od_keep(index, 1, count * sizeof(od_label) + room), 0};
  if (!strings.items) return strings;
  char *text = (char *)(strings.items + add_number(crc, (uint32_t)count));
  for (size_t read = 0; od_json_next(&json, '[', &read);) {
    size_t size = od_json_string(&json, text, room);
    if (json.failed) break;
    add_text(crc, text, size);
    strings.items[strings.count++] = (od_label){text, size};
    text += size + 1;
    room -= size + 1;
  }
  require_json(index, !json.failed);
  return strings;
}

const char *od_string(od_strings strings, int index, size_t *size) {
  od_label found = index >= 0 && index < strings.count ? strings.items[index] : (od_label){0, 0};
  if (size) *size = found.size;
  return found.text;
}

OD_SMALL
static void read_slot_lists(od_index *index, od_json names, od_json rows, crc32 *crc) {
  const size_t count = rows.at ? count_items(rows) : 0;
  if (!require_json(index, count <= OD_LONGEST_SIDE)) return;
  od_strings *lists = index->slot_lists = od_keep(index, 1 + count, sizeof *lists);
  if (!lists) return;
  lists[0] = read_strings(index, names, crc);
  for (size_t read = 0; read < count && od_json_next(&rows, '[', &read); od_json_skip(&rows)) {
    lists[read] = read_strings(index, rows, crc);
  }
  index->slot_list_count = 1 + count;
  index->slot_checksum = (int32_t)(~crc->value >> 1);
}

void od_require_strings(od_index *index, int32_t checksum) {
  check(index, index->slot_checksum < 0 || index->slot_checksum == checksum, ONDEVICE_DAMAGED,
        DAMAGED("its slots' names or values have changed since it was exported"));
}

OD_SMALL
static void read_name(od_json *json, char name[OD_NAME_SIZE], crc32 *crc) {
  size_t size = od_json_string(json, name, OD_NAME_SIZE - 1);
  add_text(crc, name, size < OD_NAME_SIZE ? size : 0);
}

/* Checks that a block lies inside the file, and adds the bytes that it spans to the checksum. */
static void read_block(od_index *index, const od_record *block, crc32 *crc) {
  if (!od_require(index, block->rows > 0 && block->columns > 0 &&
                             block->first_row + block->rows <= OD_LONGEST_SIDE &&
                             block->first_column + block->columns <= OD_LONGEST_SIDE)) {
    return;
  }
  uint64_t halves = types[block->type].halves;
  uint64_t first = (uint64_t)block->offset * (halves == 1 ? 1 : 2);
  uint64_t last = (uint64_t)(block->rows - 1) * block->row_stride +
                  (uint64_t)(block->columns - 1) * block->column_stride;
  uint64_t end = (first + (last + 1) * halves + 1) / 2;
  if (check(index, end <= index->size, ONDEVICE_DAMAGED, DAMAGED("it is cut short"))) {
    add_bytes(crc, index->file + first / 2, (size_t)(end - first / 2));
  }
}

OD_SMALL
static void read_record(od_index *index, od_json *json, od_record *record, crc32 *crc) {
  uint32_t *fields[FIELDS] = {&record->offset,      &record->rows,          &record->columns,
                              &record->row_stride,  &record->column_stride, &record->first_row,
                              &record->first_column};
  size_t items = 0, count = 0;
  while (od_json_next(json, '[', &items)) {
    if (items == 1) {
      read_name(json, record->name, crc);
    } else if (items == 2 && od_json_peek(json) == '"') {
      char type[OD_NAME_SIZE] = {0};
      read_name(json, type, crc);
      for (int i = OD_F32; i <= OD_U4; i++) {
        if (strcmp(type, types[i].name) == 0) record->type = (od_stored_type)i;
      }
      od_require_known(index, json->failed || record->type != OD_SETTING);
    } else {
      uint32_t value = add_number(crc, od_json_count(json));
      if (count < FIELDS) *fields[count] = value;
      count++;
    }
  }
  require_json(index, !json->failed && count == (record->type == OD_SETTING ? 1 : FIELDS));
  if (record->type != OD_SETTING) read_block(index, record, crc);
}

OD_SMALL
static void read_records(od_index *index, od_json json, crc32 *crc) {
  size_t count = count_items(json);
  if (!require_json(index, count <= MOST_RECORDS)) return;
  index->records = od_allocate(&index->scratch, count, sizeof *index->records);
  check(index, index->records != NULL, ONDEVICE_NO_MEMORY, OD_NO_MEMORY);
  while (index->status == ONDEVICE_OK && od_json_next(&json, '[', &index->record_count)) {
    read_record(index, &json, &index->records[index->record_count - 1], crc);
  }
  require_json(index, !json.failed);
}

OD_SMALL
static void verify(od_index *index, od_json json, const crc32 *crc) {
  char stated[8], found[8];
  if (od_json_peek(&json) == 'n') { /* null, by which a user turns the checks off */
    index->slot_checksum = -1;
    return;
  }
  for (int i = 0; i < 8; i++) found[i] = "0123456789abcdef"[~crc->value >> (28 - 4 * i) & 15];
  check(index, od_json_string(&json, stated, 8) == 8 && memcmp(stated, found, 8) == 0,
        ONDEVICE_DAMAGED,
        "The file is damaged: its labels or weights have changed or moved since it was exported, "
        "as when another tool has saved it. Export it again, or if you edited only its labels, "
        "set engine_crc32 to null.");
}

OD_SMALL
static void read_index(od_index *index, od_kind kind) {
  enum { VERSION, LABELS, THRESHOLD, ENGINE, CHECKSUM, SLOTS, SLOT_VALUES, KEYS };
  static const char keys[KEYS][16] = {"format_version", "labels", "threshold", "engine",
                                      "engine_crc32", "slots", "slot_values"};
  od_json values[KEYS] = {{NULL, NULL, 0}};
  if (!check(index, index->size <= LARGEST_FILE, ONDEVICE_FOREIGN,
             "The file holds more than 256 MB, the limit for a model. Check which file it is.")) {
    return;
  }
  od_json json = find_entry(index->file, index->size);
  if (!check(index, !json.failed, ONDEVICE_FOREIGN,
             "The file has no metadata, so ondevice did not write it, or it is cut short or "
             "rewritten. Give a whole file from `ondevice train` or `ondevice export`.")) {
    return;
  }
  for (size_t count = 0; od_json_next(&json, '{', &count); od_json_skip(&json)) {
    char key[OD_NAME_SIZE];
    od_json_key(&json, key, sizeof key);
    for (int i = 0; i < KEYS; i++) {
      if (strcmp(key, keys[i]) == 0) values[i] = json;
    }
  }
  if (!require_json(index, !json.failed && values[VERSION].at)) return;
  uint32_t version = od_json_count(&values[VERSION]);
  require_json(index, version > 0);
  od_require_known(index, version <= FORMAT_VERSION);
  check(index, values[ENGINE].at != NULL, ONDEVICE_UNSUPPORTED,
        "The file has no index of its weights. Only a network that `ondevice train` built gets "
        "one; if 0.3.0 exported it, export its model.keras again.");
  check(index, kind == OD_CORRECTOR || values[LABELS].at || values[THRESHOLD].at,
        ONDEVICE_UNSUPPORTED, "The file is no classifier. Open it with ondevice_corrector_open.");
  check(index, kind == OD_CLASSIFIER || !values[LABELS].at, ONDEVICE_UNSUPPORTED,
        "The file is no corrector. Open it with ondevice_open.");
  const int has_labels = values[LABELS].at && values[THRESHOLD].at;
  if (!require_json(index, (kind == OD_CORRECTOR || has_labels) && values[CHECKSUM].at)) return;

  crc32 crc;
  start_crc(&crc);
  if (kind == OD_CLASSIFIER) {
    const double score = index->threshold = od_json_number(&values[THRESHOLD]);
    check(index, !values[THRESHOLD].failed && ((score >= 0 && score <= 1) || score == 2),
          ONDEVICE_DAMAGED,
          "The file is damaged: it has no valid threshold. Set it to a score from 0 to 1, or to 2 "
          "for a model that is never sure.");
    if (values[SLOTS].at) read_slot_lists(index, values[SLOTS], values[SLOT_VALUES], &crc);
    crc.value = 0xFFFFFFFF; /* Those have a checksum of their own. */
    index->labels = read_strings(index, values[LABELS], &crc);
  } else {
    add_number(&crc, 0);
  }
  read_records(index, values[ENGINE], &crc);
  verify(index, values[CHECKSUM], &crc);
}

OD_SMALL
void *od_open(const void *file, size_t size, od_kind kind, size_t model_size,
              void (*read)(od_index *, void *), ondevice_status *status, const char **message) {
  od_arena memory = {NULL, 0};
  od_index index = {.file = file, .size = file ? size : 0, .kept = &memory, .message = ""};
  read_index(&index, kind);
  void *model = od_keep(&index, 1, model_size);
  if (model) {
    read(&index, model);
    *(od_arena *)model = memory;
  }
  for (size_t i = 0; i < index.record_count && index.status == ONDEVICE_OK; i++) {
    od_require_known(&index, index.records[i].is_used); /* Only a later engine knows the others. */
  }
  od_free_all(index.scratch);
  if (message) *message = index.message;
  if ((*status = index.status) == ONDEVICE_OK) return model;
  od_free_all(memory);
  return NULL;
}

/* ---- Settings and weights */

int od_has(const od_index *index, const char *name) {
  for (size_t i = 0; i < index->record_count && index->status == ONDEVICE_OK; i++) {
    if (strcmp(index->records[i].name, name) == 0) return 1;
  }
  return 0;
}

int32_t od_setting(od_index *index, const char *name) {
  for (size_t i = 0; i < index->record_count && index->status == ONDEVICE_OK; i++) {
    od_record *record = &index->records[i];
    if (record->type != OD_SETTING || strcmp(record->name, name) != 0) continue;
    record->is_used = 1;
    return (int32_t)record->offset;
  }
  return od_require(index, 0);
}

OD_SMALL
od_stored od_matrix(od_index *index, const char *name, int rows, int columns) {
  od_stored matrix = {name, 0, 0, 1};
  uint64_t covered = 0;
  for (size_t i = 0; i < index->record_count && index->status == ONDEVICE_OK; i++) {
    od_record *block = &index->records[i];
    if (block->type == OD_SETTING || strcmp(block->name, name) != 0) continue;
    int bottom = (int)(block->first_row + block->rows);
    int right = (int)(block->first_column + block->columns);
    if (bottom > matrix.rows) matrix.rows = bottom;
    if (right > matrix.columns) matrix.columns = right;
    matrix.is_integer &= block->type == OD_I8 || block->type == OD_I4 || block->type == OD_U4;
    covered += (uint64_t)block->rows * block->columns;
    block->is_used = 1;
  }
  /* A file holds at most two weights a byte, which keeps a small file from taking much memory. */
  int fits = covered > 0 && covered == (uint64_t)matrix.rows * (uint64_t)matrix.columns &&
             covered / 2 <= index->size && (rows == 0 || rows == matrix.rows) &&
             (columns == 0 || columns == matrix.columns);
  return od_require(index, fits) ? matrix : (od_stored){name, 0, 0, 0};
}

static float from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static float from_half(const uint8_t *at) {
  uint32_t half = (uint32_t)at[0] | (uint32_t)at[1] << 8;
  float size = (half & 0x7C00) ? from_bits(((half & 0x7FFF) << 13) + (112u << 23))
                               : (float)(half & 0x3FF) / (1 << 24);
  return half >> 15 ? -size : size;
}

static float element(const uint8_t *file, const od_record *block, size_t place) {
  size_t half = block->offset + place;
  switch (block->type) {
    case OD_F32: return from_bits(little_endian(file + block->offset + 4 * place));
    case OD_F16: return from_half(file + block->offset + 2 * place);
    case OD_I8: return (float)((file[block->offset + place] ^ 128) - 128);
    case OD_I4: return (float)(((file[half / 2] >> half % 2 * 4 & 15) ^ 8) - 8);
    case OD_U4: return (float)((file[half / 2] >> half % 2 * 4 & 15) - 8);
    default: return file[block->offset + place];
  }
}

void od_read_row(const od_index *index, od_stored matrix, int row, float *out) {
  memset(out, 0, (size_t)matrix.columns * sizeof *out);
  for (size_t i = 0; i < index->record_count; i++) {
    const od_record block = index->records[i];
    size_t down = (uint32_t)row - block.first_row;
    if (block.type == OD_SETTING || down >= block.rows || strcmp(block.name, matrix.name)) continue;
    for (size_t column = 0; column < block.columns; column++) {
      size_t place = down * block.row_stride + column * block.column_stride;
      out[block.first_column + column] = element(index->file, &block, place);
    }
  }
}

float *od_vector(od_index *index, const char *name, int length) {
  od_stored stored = od_matrix(index, name, 1, length);
  float *vector = od_keep(index, (size_t)stored.columns + 16, sizeof *vector);
  if (vector) od_read_row(index, stored, 0, vector);
  return vector;
}

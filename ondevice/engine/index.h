/* Reads a file's metadata: its labels, its threshold, and the index that says where its weights
 * lie. docs/file-format.md describes the index. Nothing in the file is trusted. */
#ifndef ONDEVICE_INDEX_H
#define ONDEVICE_INDEX_H

#include "arena.h"
#include "include/ondevice.h"

enum { OD_NAME_SIZE = 32, OD_LONGEST_SIDE = 1 << 20 };

typedef enum { OD_SETTING, OD_F32, OD_F16, OD_I8, OD_U8, OD_I4, OD_U4 } od_stored_type;

/* A setting, whose value is in `offset`, or a block of a matrix. */
typedef struct {
  char name[OD_NAME_SIZE];
  od_stored_type type;
  uint32_t offset, rows, columns, row_stride, column_stride, first_row, first_column;
  int is_used;
} od_record;

typedef struct {
  const char *text;
  size_t size;
} od_label;

typedef struct {
  od_label *items;
  int count;
} od_strings;

/* NULL if there is no such. `size` may be NULL. */
const char *od_string(od_strings strings, int index, size_t *size);

/* The first failure stays in `status`. After it the functions below do nothing, and return 0. */
typedef struct {
  const uint8_t *file;
  size_t size;
  od_arena *kept, scratch; /* the model's memory, and what is freed once it is open */
  od_record *records;
  size_t record_count;
  od_strings labels;
  od_strings *slot_lists; /* the metadata's `slots`, and then each row of its `slot_values` */
  size_t slot_list_count;
  int32_t slot_checksum; /* of those, or -1 if the user has turned the checks off */
  double threshold;
  ondevice_status status;
  const char *message;
} od_index;

/* A matrix that lies in the file, in the blocks that have its name. */
typedef struct {
  const char *name;
  int rows, columns, is_integer;
} od_stored;

typedef enum { OD_CLASSIFIER, OD_CORRECTOR } od_kind;

/* Opens a file as a model of `model_size` bytes, whose first member is its arena. `read` fills in
 * the rest. Only a classifier has labels and a threshold. Returns NULL on failure. */
void *od_open(const void *file, size_t size, od_kind kind, size_t model_size,
              void (*read)(od_index *, void *), ondevice_status *status, const char **message);

/* Fails with ONDEVICE_DAMAGED unless `holds`. Returns whether all is well so far. */
int od_require(od_index *index, int holds);

/* The same with ONDEVICE_UNSUPPORTED, for what a later release may write. */
int od_require_known(od_index *index, int holds);

/* Fails unless the slots' lists have this checksum. */
void od_require_strings(od_index *index, int32_t checksum);

/* Memory that the model keeps. */
void *od_keep(od_index *index, size_t count, size_t size);

/* Whether the index has a setting or a matrix of this name. */
int od_has(const od_index *index, const char *name);

int32_t od_setting(od_index *index, const char *name);

/* A matrix of this shape. A size of 0 stands for any. */
od_stored od_matrix(od_index *index, const char *name, int rows, int columns);

/* Writes one row of a matrix, without its scale, as `matrix.columns` floats. */
void od_read_row(const od_index *index, od_stored matrix, int row, float *out);

/* A matrix of one row, followed by zeros up to a multiple of 16 floats. The model keeps it. */
float *od_vector(od_index *index, const char *name, int length);

#endif

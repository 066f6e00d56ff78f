/* Reads JSON from untrusted bytes, one value at a time and without allocating. */
#ifndef ONDEVICE_JSON_H
#define ONDEVICE_JSON_H

#include <stddef.h>
#include <stdint.h>

/* After an error `failed` is 1 and there is nothing left to read, so callers check once. */
typedef struct {
  const uint8_t *at, *end;
  int failed;
} od_json;

/* The next byte that is not white space, or -1 at the end. */
int od_json_peek(od_json *json);

/* Whether an array, which `open` = '[' starts, or an object, '{', has another item. `*count` is
 * 0 before the first call, and counts the items. */
int od_json_next(od_json *json, int open, size_t *count);

/* Writes a string's first `room` bytes as UTF-8, and returns its whole size. */
size_t od_json_string(od_json *json, char *out, size_t room);

/* Reads an object's key and its colon. A key that does not fit reads as "". */
void od_json_key(od_json *json, char *out, size_t room);

/* A whole number from 0 to 2^31 - 1. */
uint32_t od_json_count(od_json *json);

double od_json_number(od_json *json);

void od_json_skip(od_json *json);

#endif

#include "json.h"

#include <stdlib.h>
#include <string.h>

#include "arena.h"

enum { DEEPEST = 64, MOST_DIGITS = 40 };

static int fail(od_json *json) {
  json->at = json->end;
  json->failed = 1;
  return 0;
}

static int take(od_json *json, int byte) {
  if (json->at == json->end || *json->at != byte) return 0;
  json->at++;
  return 1;
}

static int at_digit(const od_json *json) {
  return json->at < json->end && *json->at >= '0' && *json->at <= '9';
}

int od_json_peek(od_json *json) {
  while (take(json, ' ') || take(json, '\n') || take(json, '\r') || take(json, '\t')) continue;
  return json->at < json->end ? *json->at : -1;
}

static int expect(od_json *json, int byte) {
  return od_json_peek(json) == byte ? take(json, byte) : fail(json);
}

int od_json_next(od_json *json, int open, size_t *count) {
  int close = open == '[' ? ']' : '}';
  if (*count == 0 && !expect(json, open)) return 0;
  if (od_json_peek(json) == close) return !take(json, close);
  return (*count)++ == 0 || expect(json, ',');
}

static uint32_t four_hex_digits(od_json *json) {
  uint32_t value = 0;
  for (int i = 0; i < 4; i++, json->at++) {
    uint32_t letter = json->at < json->end ? (*json->at | 0x20u) - 'a' : 6;
    if (!at_digit(json) && letter > 5) return (uint32_t)fail(json);
    value = value << 4 | (at_digit(json) ? *json->at - (uint32_t)'0' : letter + 10);
  }
  return value;
}

/* The code point that follows a backslash. */
static uint32_t unescape(od_json *json) {
  static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
  for (int i = 0; written[i]; i++) {
    if (take(json, written[i])) return (uint32_t)meant[i];
  }
  if (!take(json, 'u')) return (uint32_t)fail(json);
  uint32_t high = four_hex_digits(json);
  if (high >> 11 != 0xD800 >> 11) return high;
  uint32_t low = take(json, '\\') && take(json, 'u') ? four_hex_digits(json) : 0;
  if (high >> 10 != 0xD800 >> 10 || low >> 10 != 0xDC00 >> 10) return (uint32_t)fail(json);
  return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

OD_SMALL
size_t od_json_string(od_json *json, char *out, size_t room) {
  size_t size = 0;
  expect(json, '"');
  while (!take(json, '"')) {
    if (json->at == json->end || *json->at < ' ') return (size_t)fail(json);
    uint32_t code = *json->at++;
    int more = 0;
    if (code == '\\') {
      code = unescape(json);
      more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    }
    for (int i = more; i >= 0; i--, size++) {
      uint32_t bits = code >> 6 * i, lead = more ? 0xFF80u >> more : 0;
      if (size < room) out[size] = (char)((i == more ? lead | bits : 0x80 | (bits & 0x3F)) & 0xFF);
    }
  }
  return size;
}

void od_json_key(od_json *json, char *out, size_t room) {
  size_t size = od_json_string(json, out, room);
  out[size < room ? size : 0] = 0;
  expect(json, ':');
}

/* So that "0n851" is not read as 0. */
static int ends_value(od_json *json) {
  const int next = od_json_peek(json);
  return next == ',' || next == ']' || next == '}' || fail(json);
}

uint32_t od_json_count(od_json *json) {
  uint64_t value = 0;
  od_json_peek(json);
  if (!at_digit(json)) fail(json);
  while (at_digit(json)) {
    value = 10 * value + (uint64_t)(*json->at++ - '0');
    if (value > INT32_MAX) return (uint32_t)fail(json);
  }
  return ends_value(json) ? (uint32_t)value : 0;
}

/* strtod rounds as Python does. It gets the digits without their point, which the locale names. */
OD_SMALL
double od_json_number(od_json *json) {
  char text[MOST_DIGITS + 16] = "+0";
  size_t size = 2;
  int64_t exponent = 0;
  od_json_peek(json);
  if (take(json, '-')) text[0] = '-';
  od_json ahead = *json;
  if (take(&ahead, '0') && at_digit(&ahead)) fail(json);
  for (int is_fraction = 0; is_fraction == 0 || (is_fraction == 1 && take(json, '.'));) {
    if (!at_digit(json)) fail(json);
    for (; at_digit(json); json->at++) {
      exponent += (size == MOST_DIGITS) - is_fraction;
      if (size < MOST_DIGITS && (size > 2 || *json->at != '0')) text[size++] = (char)*json->at;
    }
    is_fraction++;
  }
  if (take(json, 'e') || take(json, 'E')) {
    int sign = take(json, '-') ? -1 : (take(json, '+'), 1);
    exponent += sign * (int64_t)od_json_count(json);
  }
  ends_value(json);
  int places = exponent > 9999 || exponent < -9999 ? 9999 : abs((int)exponent);
  text[size++] = 'e';
  text[size++] = exponent < 0 ? '-' : '+';
  for (int unit = 1000; unit > 0; unit /= 10) text[size++] = (char)('0' + places / unit % 10);
  return strtod(text, NULL);
}

OD_SMALL
static void skip(od_json *json, int depth) {
  int first = od_json_peek(json);
  char key[1];
  if (first == '"') {
    od_json_string(json, key, 0);
  } else if ((first == '[' || first == '{') && depth < DEEPEST) {
    for (size_t count = 0; od_json_next(json, first, &count);) {
      if (first == '{') od_json_key(json, key, sizeof key);
      skip(json, depth + 1);
    }
  } else { /* A number, or a word such as null. */
    const uint8_t *start = json->at;
    while (at_digit(json) || (json->at < json->end && (*json->at | 0x20u) - 'a' < 26) ||
           (json->at < json->end && (*json->at == '.' || *json->at == '-' || *json->at == '+'))) {
      json->at++;
    }
    if (json->at == start) fail(json);
  }
}

void od_json_skip(od_json *json) { skip(json, 0); }

/* How a typed word differs from a candidate. ondevice/corrector/evidence.py is the specification. */
#ifndef ONDEVICE_EVIDENCE_H
#define ONDEVICE_EVIDENCE_H

#include <stdint.h>

enum { LETTERS = 16, MARGIN = 2, LONGEST_MIDDLE = 4, MAX_COUNT = 3, COUNTS = 8, PAIRS = 10 };

/* Zeros on both sides let a letter's neighbours be read without a check. */
typedef struct {
  int length;
  uint8_t padded[MARGIN + LETTERS + MARGIN];
} spelling;

static inline int smaller(int a, int b) { return a < b ? a : b; }

/* `kinds` is how many letters there are, padding and foreign included. Returns the shape. */
static inline int compare(const spelling *typed, const spelling *candidate, int kinds,
                          float pairs[PAIRS], float counts[COUNTS]) {
  static const uint8_t paired[PAIRS][2] = {{1, 6}, {3, 8}, {1, 8}, {3, 6}, {0, 1},
                                           {3, 4}, {5, 6}, {8, 9}, {2, 6}, {1, 7}};
  const uint8_t *a = typed->padded + MARGIN, *b = candidate->padded + MARGIN;
  int shorter = smaller(typed->length, candidate->length), prefix = 0, suffix = 0;
  int end_a = typed->length, end_b = candidate->length;
  while (prefix < shorter && a[prefix] == b[prefix]) prefix++;
  while (suffix < shorter - prefix && a[end_a - 1] == b[end_b - 1]) suffix++, end_a--, end_b--;

  int early = 0, level = 0, late = 0, lost = 0;
  for (int i = prefix; i < end_b; i++) {
    early += a[i - 1] != b[i];
    level += a[i] != b[i];
    late += a[i + 1] != b[i];
    lost += a[i - 1] != b[i] && a[i] != b[i] && a[i + 1] != b[i];
  }
  int least = smaller(early, smaller(level, late));
  int gap = typed->length + candidate->length - 2 * shorter;
  const int found[COUNTS] = {early, level, late, least, lost, prefix, suffix, gap};
  for (int i = 0; i < COUNTS; i++) counts[i] = (float)smaller(found[i], MAX_COUNT);

  const uint8_t edges[] = {a[prefix - 1], a[prefix], a[prefix + 1], a[end_a - 1], a[end_a],
                           b[prefix - 1], b[prefix], b[prefix + 1], b[end_b - 1], b[end_b]};
  for (int i = 0; i < PAIRS; i++) {
    pairs[i] = (float)(edges[paired[i][0]] * kinds + edges[paired[i][1]]);
  }
  return smaller(end_a - prefix, LONGEST_MIDDLE) * (LONGEST_MIDDLE + 1) +
         smaller(end_b - prefix, LONGEST_MIDDLE);
}

#endif

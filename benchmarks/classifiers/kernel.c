/* For each line of standard input, prints the kernel's nanoseconds per text and per word. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "ops.h"

enum { BITS = 1120, BYTES = 4096, WORDS = 256 };

static void *output(od_call *call, int index, int rank, const int64_t *dims) {
  static uint8_t bits[WORDS * BITS];
  static int32_t count;
  (void)call, (void)rank, (void)dims;
  return index == 0 ? (void *)bits : (void *)&count;
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void) {
  char line[BYTES];
  while (fgets(line, sizeof line, stdin)) {
    for (int per_word = 0; per_word < 2; per_word++) {
      int32_t settings[] = {BITS, per_word, BYTES, WORDS};
      od_call call = {{{line, 2, {1, (int64_t)strlen(line)}}, {settings, 1, {4}}}, output};
      long start = now();
      if (od_projection_op.run(&call)) return 1;
      printf("%ld%c", now() - start, per_word ? '\n' : ' ');
    }
  }
  return 0;
}

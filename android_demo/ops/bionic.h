/* All that the ops use of Android's C library, so that clang can build them without the NDK.
 * The build installs this file as stdlib.h, string.h and pthread.h, and makes a libc.so to link
 * against from the names of its functions. */
#ifndef ONDEVICE_BIONIC_H
#define ONDEVICE_BIONIC_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int32_t opaque[10];
} pthread_mutex_t;
#define PTHREAD_MUTEX_INITIALIZER {{0}}

void *malloc(size_t);
void *calloc(size_t, size_t);
void free(void *);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int strcmp(const char *, const char *);
int pthread_mutex_lock(pthread_mutex_t *);
int pthread_mutex_unlock(pthread_mutex_t *);
void __stack_chk_fail(void);

#endif

/* All that our code uses of Android's C library, so that clang can build it without the NDK.
 * The build installs this file under the standard headers' names, and makes a libc.so to link
 * against from the names that it declares. Android 7 must have each as a public symbol. */
#ifndef ONDEVICE_BIONIC_LIBC_H
#define ONDEVICE_BIONIC_LIBC_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int32_t opaque[sizeof(void *) == 8 ? 10 : 1];
} pthread_mutex_t;
#define PTHREAD_MUTEX_INITIALIZER {{0}}
#define AT_HWCAP 16

int abs(int);
unsigned long getauxval(unsigned long);
double strtod(const char *, char **);
void *malloc(size_t);
void *calloc(size_t, size_t);
void *realloc(void *, size_t);
void free(void *);
void *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
char *strchr(const char *, int);
int strcmp(const char *, const char *);
size_t strlen(const char *);
int pthread_mutex_lock(pthread_mutex_t *);
int pthread_mutex_unlock(pthread_mutex_t *);

/* The compiler's own code refers to these. */
int raise(int);
void __stack_chk_fail(void);
extern uintptr_t __stack_chk_guard;

#endif

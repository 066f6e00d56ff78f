/* Stands in for Android's C library, so that the unchanged TFLite library of the APK loads under
 * glibc. Most functions only need Android's symbol version: the build lists them in forwarded.h. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define JUMP "b "
#else
#define JUMP "jmp "
#endif
#define EXPORT(name) __asm__(".symver shim_" #name ", " #name "@LIBC");
#define FORWARD(name)                                                         \
  __asm__(".text\n.globl shim_" #name "\n.type shim_" #name ", %function\n"   \
          "shim_" #name ": " JUMP #name);                                     \
  EXPORT(name)

#include "forwarded.h"

/* Android's standard streams are this array's items. Whatever is written to them is a complaint. */
EXPORT(__sF)
char shim___sF[3][152];

static FILE *stream(FILE *file) {
  return (size_t)((char *)file - shim___sF[0]) < sizeof shim___sF ? stderr : file;
}

EXPORT(vfprintf)
int shim_vfprintf(FILE *file, const char *format, va_list values) {
  return vfprintf(stream(file), format, values);
}

EXPORT(fprintf)
int shim_fprintf(FILE *file, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int written = shim_vfprintf(file, format, values);
  va_end(values);
  return written;
}

EXPORT(fputc)
int shim_fputc(int byte, FILE *file) { return fputc(byte, stream(file)); }

EXPORT(fwrite)
size_t shim_fwrite(const void *data, size_t size, size_t count, FILE *file) {
  return fwrite(data, size, count, stream(file));
}

EXPORT(fflush)
int shim_fflush(FILE *file) { return fflush(stream(file)); }

/* Android numbers sysconf's names and the locale's categories otherwise. */
EXPORT(sysconf)
long shim_sysconf(int name) {
  if (name == 0x27 || name == 0x28) return sysconf(_SC_PAGESIZE);
  return name == 0x60 || name == 0x61 ? sysconf(_SC_NPROCESSORS_ONLN) : -1;
}

EXPORT(newlocale)
locale_t shim_newlocale(int mask, const char *name, locale_t base) {
  return newlocale(LC_ALL_MASK, name, base);
}

/* On arm64 glibc would clear 48 bytes of a mutex that has 40, though it uses no more. */
EXPORT(pthread_mutex_init)
int shim_pthread_mutex_init(void *mutex, const void *attributes) {
  memset(mutex, 0, 40);
  return attributes ? EINVAL : 0;
}

/* The rest exists only on Android. */
EXPORT(__errno)
int *shim___errno(void) { return &errno; }

EXPORT(__open_2)
int shim___open_2(const char *path, int flags) { return open(path, flags); }

EXPORT(__strlen_chk)
size_t shim___strlen_chk(const char *text, size_t room) { return strlen(text); }

EXPORT(__system_property_get)
int shim___system_property_get(const char *name, char *value) { return *value = 0; }

EXPORT(android_set_abort_message)
void shim_android_set_abort_message(const char *message) { fprintf(stderr, "%s\n", message); }

int __android_log_vprint(int priority, const char *tag, const char *format, va_list values) {
  return 0;
}

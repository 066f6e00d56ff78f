/* OpsDelegate's one native method. It uses nothing of JNI's, so it needs no jni.h. */
#include "ops.h"
#include "tflite_abi.h"

lite_delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count,
                                             void (*report)(const char *));

/* Java holds a lock. Interpreters keep the pointer, so it is never freed. */
OD_EXPORT int64_t Java_ondevice_android_OpsDelegate_sharedHandle(void *env, void *type) {
  static lite_delegate *shared;
  (void)env, (void)type;
  if (!shared) shared = tflite_plugin_create_delegate(NULL, NULL, 0, NULL);
  return (int64_t)(intptr_t)shared;
}

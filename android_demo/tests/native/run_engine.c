/* Calls libondevice.so's native methods where there is no JVM: `run_engine` < CALLS > RESULTS.
 * A call is a letter and its arguments. An array is its size in four bytes, then its bytes. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METHOD(name) Java_ondevice_android_EngineModel_##name
#define CHECK(condition) \
  if (!(condition)) fputs("failed: " #condition "\n", stderr), exit(1)

jlong METHOD(open)(JNIEnv *, jclass, jobject, jboolean);
void METHOD(free)(JNIEnv *, jclass, jlong);
jdouble METHOD(threshold)(JNIEnv *, jclass, jlong);
jbyteArray METHOD(scores)(JNIEnv *, jclass, jlong, jbyteArray);
jbyteArray METHOD(parse)(JNIEnv *, jclass, jlong, jbyteArray);
jbyteArray METHOD(explain)(JNIEnv *, jclass, jlong, jbyteArray, jint);
jbyteArray METHOD(correct)(JNIEnv *, jclass, jlong, jbyteArray, jbyteArray, jfloat, jboolean);

/* Android's code reads its stack guard from the first words of thread-local storage. */
_Thread_local volatile char android_slots[128];

struct _jobject {
  jsize size;
  jbyte data[];
};

static jbyteArray new_array(JNIEnv *env, jsize size) {
  jbyteArray array = malloc(sizeof *array + size);
  CHECK(array);
  array->size = size;
  return array;
}

static jsize length(JNIEnv *env, jarray array) { return array->size; }
static jlong capacity(JNIEnv *env, jobject buffer) { return buffer->size; }
static void *address(JNIEnv *env, jobject buffer) { return buffer->data; }

static void get(JNIEnv *env, jbyteArray array, jsize start, jsize size, jbyte *out) {
  memcpy(out, array->data + start, size);
}

static void set(JNIEnv *env, jbyteArray array, jsize start, jsize size, const jbyte *in) {
  memcpy(array->data + start, in, size);
}

static jbyteArray read_array(void) {
  jsize size;
  CHECK(fread(&size, sizeof size, 1, stdin));
  jbyteArray array = new_array(NULL, size);
  CHECK(fread(array->data, 1, size, stdin) == (size_t)size);
  return array;
}

static void write_array(jbyteArray array) {
  CHECK(fwrite(array, sizeof *array + array->size, 1, stdout));
}

int main(void) {
  JNIEnv env = &(struct JNINativeInterface_){
      .NewByteArray = new_array,           .GetArrayLength = length,
      .GetByteArrayRegion = get,           .SetByteArrayRegion = set,
      .GetDirectBufferCapacity = capacity, .GetDirectBufferAddress = address};
  CHECK(!android_slots[0]);
  jlong handle = 0;
  for (int call; (call = getchar()) != EOF;) {
    jbyteArray first = read_array();
    if (call == 'o') {
      handle = METHOD(open)(&env, NULL, first, getchar());
    } else if (call == 't') {
      const jdouble threshold = METHOD(threshold)(&env, NULL, handle);
      jbyteArray result = new_array(NULL, sizeof threshold);
      memcpy(result->data, &threshold, sizeof threshold);
      write_array(result);
    } else if (call == 's') {
      write_array(METHOD(scores)(&env, NULL, handle, first));
    } else if (call == 'p') {
      write_array(METHOD(parse)(&env, NULL, handle, first));
    } else if (call == 'e') {
      write_array(METHOD(explain)(&env, NULL, handle, first, getchar()));
    } else {
      jbyteArray keep = read_array();
      jfloat caution;
      CHECK(call == 'c' && fread(&caution, sizeof caution, 1, stdin));
      write_array(METHOD(correct)(&env, NULL, handle, first, keep, caution, getchar()));
    }
  }
  METHOD(free)(&env, NULL, handle);
  return 0;
}

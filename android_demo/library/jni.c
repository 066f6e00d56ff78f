/* The native methods of EngineModel.java, which holds its monitor around each.
 *
 * Text crosses as byte arrays, since JNI's strings are not UTF-8. A result is one byte array, so
 * nothing here finds a class of the library by a name that R8 could change. In it a number is 32
 * bits in the machine's order, and a string is its size and then its bytes.
 */
#include <jni.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "ondevice.h"

#define METHOD(type, name) JNIEXPORT type JNICALL Java_ondevice_android_EngineModel_##name

/* lld 14 pads the part that the loader makes read-only to 16 KB. Unless writable data follows, that
 * reaches past the library's end, and loading fails. */
__attribute__((used)) static char writable = 1;

/* Either the first two are set, or the last two. */
typedef struct {
  ondevice_model *classifier;
  ondevice_state *state;
  ondevice_corrector *corrector;
  ondevice_corrector_state *corrector_state;
} model;

static model *model_of(jlong handle) { return (model *)(uintptr_t)handle; }

static void throw_new(JNIEnv *env, const char *type, const char *message) {
  jclass found = (*env)->FindClass(env, type);
  if (found) (*env)->ThrowNew(env, found, message);
}

static void throw_no_memory(JNIEnv *env) {
  throw_new(env, "java/lang/OutOfMemoryError", "The ondevice engine has run out of memory.");
}

/* ---- Arguments and results */

typedef struct {
  char *data;
  size_t size, room;
  int failed; /* for want of memory, after which nothing more is added */
} bytes;

static char *extend(bytes *buffer, size_t size) {
  if (size > INT32_MAX / 2 - buffer->size) buffer->failed = 1;
  if (!buffer->failed && buffer->size + size >= buffer->room) {
    buffer->room = 2 * (buffer->size + size) + 1;
    char *larger = realloc(buffer->data, buffer->room);
    if (larger) buffer->data = larger;
    buffer->failed = !larger;
  }
  if (buffer->failed) return NULL;
  buffer->size += size;
  return buffer->data + buffer->size - size;
}

static bytes copy_of(JNIEnv *env, jbyteArray array) {
  bytes copy = {0};
  const jsize size = (*env)->GetArrayLength(env, array);
  char *at = extend(&copy, (size_t)size);
  if (at) (*env)->GetByteArrayRegion(env, array, 0, size, (jbyte *)at);
  return copy;
}

static void put(bytes *result, const void *data, size_t size) {
  char *at = extend(result, size);
  if (at) memcpy(at, data, size);
}

static void put_number(bytes *result, size_t number) {
  const int32_t narrow = (int32_t)number;
  put(result, &narrow, sizeof narrow);
}

static void put_string(bytes *result, const char *text, size_t size) {
  put_number(result, size);
  put(result, text, size);
}

/* Frees the result. */
static jbyteArray to_java(JNIEnv *env, bytes result) {
  jbyteArray array = result.failed ? NULL : (*env)->NewByteArray(env, (jsize)result.size);
  if (array && result.size) {
    (*env)->SetByteArrayRegion(env, array, 0, (jsize)result.size, (jbyte *)result.data);
  }
  free(result.data);
  if (result.failed) throw_no_memory(env);
  return array;
}

/* ---- Opening and closing */

static void free_model(model *self) {
  ondevice_state_free(self->state);
  ondevice_close(self->classifier);
  ondevice_corrector_state_free(self->corrector_state);
  ondevice_corrector_close(self->corrector);
}

METHOD(jlong, open)(JNIEnv *env, jclass type, jobject file, jboolean is_corrector) {
  const void *content = (*env)->GetDirectBufferAddress(env, file);
  const size_t size = (size_t)(*env)->GetDirectBufferCapacity(env, file);
  const char *message;
  model opened = {0};
  const ondevice_status status =
      is_corrector ? ondevice_corrector_open(content, size, &opened.corrector, &message)
                   : ondevice_open(content, size, &opened.classifier, &message);
  if (status != ONDEVICE_OK) {
    throw_new(env,
              status == ONDEVICE_DAMAGED ? "java/io/StreamCorruptedException" : "java/io/IOException",
              message);
    return 0;
  }
  if (is_corrector) {
    opened.corrector_state = ondevice_corrector_state_new(opened.corrector);
  } else {
    opened.state = ondevice_state_new(opened.classifier, ONDEVICE_DEFAULT_CACHE);
  }
  model *self = opened.state || opened.corrector_state ? malloc(sizeof *self) : NULL;
  if (!self) {
    free_model(&opened);
    throw_no_memory(env);
    return 0;
  }
  *self = opened;
  return (jlong)(uintptr_t)self;
}

/* The handle is 0 in an object whose constructor has thrown, which is finalized all the same. */
METHOD(void, free)(JNIEnv *env, jclass type, jlong handle) {
  if (handle) free_model(model_of(handle));
  free(model_of(handle));
}

/* ---- Classifiers */

/* A string for each class, or for each slot's name. */
METHOD(jbyteArray, names)(JNIEnv *env, jclass type, jlong handle, jboolean of_slots) {
  const ondevice_model *classifier = model_of(handle)->classifier;
  bytes result = {0};
  for (int i = 0; i < (of_slots ? ondevice_slot_count : ondevice_label_count)(classifier); i++) {
    size_t size;
    const char *name = (of_slots ? ondevice_slot_name : ondevice_label)(classifier, i, &size);
    put_string(&result, name, size);
  }
  return to_java(env, result);
}

METHOD(jboolean, isMultiLabel)(JNIEnv *env, jclass type, jlong handle) {
  return (jboolean)ondevice_is_multi_label(model_of(handle)->classifier);
}

METHOD(jdouble, threshold)(JNIEnv *env, jclass type, jlong handle) {
  return ondevice_threshold(model_of(handle)->classifier);
}

METHOD(jint, maxBytes)(JNIEnv *env, jclass type, jlong handle) {
  return ondevice_max_bytes(model_of(handle)->classifier);
}

/* A score for each class. */
METHOD(jbyteArray, scores)(JNIEnv *env, jclass type, jlong handle, jbyteArray given) {
  const model *self = model_of(handle);
  bytes text = copy_of(env, given), result = {.failed = text.failed};
  const size_t classes = (size_t)ondevice_label_count(self->classifier);
  put(&result, ondevice_scores(self->state, text.data, text.size), classes * sizeof(float));
  free(text.data);
  return to_java(env, result);
}

/* The top class and its score. Then each slot's start, end, name and score, whether it has a value,
 * and if so the value's string. */
METHOD(jbyteArray, parse)(JNIEnv *env, jclass type, jlong handle, jbyteArray given) {
  const model *self = model_of(handle);
  bytes text = copy_of(env, given);
  ondevice_prediction best;
  ondevice_slot few[16], *slots = few;
  const size_t room = sizeof few / sizeof *few;
  const size_t count = ondevice_parse(self->state, text.data, text.size, &best, few, room);
  if (count > room && (slots = calloc(count, sizeof *slots))) {
    ondevice_parse(self->state, text.data, text.size, NULL, slots, count);
  }
  bytes result = {.failed = text.failed || !slots};
  put_number(&result, (size_t)best.label);
  put(&result, &best.score, sizeof(float));
  for (size_t i = 0; slots && i < count; i++) {
    size_t size;
    const char *value = ondevice_slot_value(self->classifier, slots[i].value, &size);
    put_number(&result, slots[i].start);
    put_number(&result, slots[i].end);
    put_number(&result, (size_t)slots[i].name);
    put(&result, &slots[i].score, sizeof(float));
    put_number(&result, value != NULL);
    if (value) put_string(&result, value, size);
  }
  if (slots != few) free(slots);
  free(text.data);
  return to_java(env, result);
}

/* Each word's start, end and weight. */
METHOD(jbyteArray, explain)(JNIEnv *env, jclass type, jlong handle, jbyteArray given, jint label) {
  ondevice_state *state = model_of(handle)->state;
  bytes text = copy_of(env, given);
  const size_t count = ondevice_explain(state, text.data, text.size, label, NULL, 0);
  ondevice_weight *words = calloc(count + 1, sizeof *words);
  bytes result = {.failed = text.failed || !words};
  if (words) ondevice_explain(state, text.data, text.size, label, words, count);
  for (size_t i = 0; words && i < count; i++) {
    put_number(&result, words[i].start);
    put_number(&result, words[i].end);
    put(&result, &words[i].weight, sizeof(float));
  }
  free(words);
  free(text.data);
  return to_java(env, result);
}

/* ---- Correctors */

typedef struct {
  bytes text, result;
} correction;

static void put_word(void *context, const ondevice_word *word) {
  correction *self = context;
  put_number(&self->result, word->start);
  put_number(&self->result, word->end);
  put_number(&self->result, (size_t)word->change);
  put_number(&self->result, (size_t)word->count);
  for (int i = 0; i < word->count; i++) {
    const ondevice_alternative *found = &word->alternatives[i];
    const int is_typed = found->size == word->end - word->start &&
                         memcmp(found->text, self->text.data + word->start, found->size) == 0;
    put_string(&self->result, found->text, is_typed ? 0 : found->size);
    put(&self->result, &found->probability, sizeof(float));
  }
}

/* Each word's start, end, change and count, then each alternative's string and probability. The
 * word as typed is the empty string, since Java cannot decode half a surrogate pair. */
METHOD(jbyteArray, correct)
(JNIEnv *env, jclass type, jlong handle, jbyteArray given, jbyteArray kept, jfloat caution,
 jboolean typing) {
  ondevice_corrector_state *state = model_of(handle)->corrector_state;
  correction made = {.text = copy_of(env, given)};
  const bytes keep = copy_of(env, kept);
  made.result.failed = made.text.failed || keep.failed ||
                       ondevice_corrector_keep(state, keep.data, keep.size) != ONDEVICE_OK;
  const ondevice_correcting options = {
      .caution = caution, .each_word = put_word, .context = &made, .typing = typing};
  if (!made.result.failed) {
    ondevice_correct(state, made.text.data, made.text.size, &options, NULL, 0);
  }
  free(keep.data);
  free(made.text.data);
  return to_java(env, made.result);
}

/* The ondevice engine runs ondevice's .tflite and .onnx classifiers and correctors, without
 * TFLite or onnxruntime. It is C99, and needs only libc and libm. example.c shows it in use.
 *
 * A model never changes once it is open, so any number of threads can share it. Each thread
 * predicts through a state of its own, which holds scratch space and a cache of word vectors.
 * There is no global state, and a prediction allocates nothing and cannot fail.
 *
 * Text is UTF-8 in Unicode NFC, given with its size in bytes, and needs no final zero. Invalid
 * bytes are skipped, and text past the model's limits is not read.
 */
#ifndef ONDEVICE_H
#define ONDEVICE_H

#include <stddef.h>

#if defined(_WIN32) && defined(ONDEVICE_BUILD_DLL)
#define ONDEVICE_API __declspec(dllexport)
#elif defined(__GNUC__)
#define ONDEVICE_API __attribute__((visibility("default")))
#else
#define ONDEVICE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ondevice_model ondevice_model;
typedef struct ondevice_state ondevice_state;

typedef enum {
  ONDEVICE_OK = 0,
  ONDEVICE_FOREIGN = 1,     /* The bytes hold no metadata of ondevice's. */
  ONDEVICE_DAMAGED = 2,     /* The file is cut short, or has changed since it was exported. */
  ONDEVICE_UNSUPPORTED = 3, /* The file needs its stock runtime, or a later engine. */
  ONDEVICE_NO_MEMORY = 4
} ondevice_status;

typedef struct {
  int label;   /* the likeliest class, as an index for ondevice_label */
  float score; /* its probability */
  int sure;    /* 1 if the score reaches the model's threshold, else 0 */
} ondevice_prediction;

typedef struct {
  size_t start, end; /* in the text's bytes */
  float weight;      /* how much a label's log-odds fall when the word is taken out */
} ondevice_weight;

/* A slot that was found in a text. */
typedef struct {
  size_t start, end; /* in the text's bytes */
  int name;          /* an index for ondevice_slot_name */
  int value;         /* an index for ondevice_slot_value, or -1 if it means no listed value */
  float score;       /* over 0.5, and higher where it is likelier to be right */
} ondevice_slot;

/* A cache of this many bytes holds the last few hundred different words. */
#define ONDEVICE_DEFAULT_CACHE 1000000

/* The release that this engine is from, such as "0.5.0". */
ONDEVICE_API const char *ondevice_version(void);

/* Opens a whole file that is in memory. The model copies what it needs, so the caller may free
 * `file` at once. On failure `*model` is NULL, and `*message` says why in a static string.
 * `message` may be NULL. */
ONDEVICE_API ondevice_status ondevice_open(const void *file, size_t size, ondevice_model **model,
                                           const char **message);

/* Frees a model, after which its states can only be freed. NULL is allowed. */
ONDEVICE_API void ondevice_close(ondevice_model *model);

ONDEVICE_API int ondevice_label_count(const ondevice_model *model);

/* A class's name in UTF-8, which the model owns, or NULL if there is no such class. It ends in a
 * zero byte. A name may hold others, so its size is stored in `*size`, unless that is NULL. */
ONDEVICE_API const char *ondevice_label(const ondevice_model *model, int index, size_t *size);

/* The score from which an answer is sure. */
ONDEVICE_API double ondevice_threshold(const ondevice_model *model);

/* 1 if a text's labels are all those whose scores reach the threshold, or 0 if it has one label. */
ONDEVICE_API int ondevice_is_multi_label(const ondevice_model *model);

/* The most bytes of a text that the model reads. Composing leaves at least one byte of any two
 * characters, so a caller may cut a text to twice as many characters before it applies NFC. */
ONDEVICE_API int ondevice_max_bytes(const ondevice_model *model);

/* Makes a state, for one thread at a time, or returns NULL if there is no memory. Its cache takes
 * at most `cache_bytes`, or twice that with slots, and 0 turns it off. The cache holds recent words
 * until the state is freed. It changes the speed and never the scores. */
ONDEVICE_API ondevice_state *ondevice_state_new(const ondevice_model *model, size_t cache_bytes);

/* NULL is allowed. */
ONDEVICE_API void ondevice_state_free(ondevice_state *state);

/* Every class's probability, in the order of the labels. The array belongs to the state, keeps
 * its address, and is overwritten by the state's next prediction. */
ONDEVICE_API const float *ondevice_scores(ondevice_state *state, const char *text, size_t size);

/* The likeliest class. Of equal scores the first wins. */
ONDEVICE_API ondevice_prediction ondevice_predict(ondevice_state *state, const char *text,
                                                  size_t size);

/* Weighs each word that the model reads, for the class `label`. Returns the number of words, or 0
 * if there is no such class, and writes at most `room` of them. With no room, `words` may be NULL.
 * It overwrites the state's scores. The default network borrows about 3 kB a word, and takes time
 * in proportion to the words. The others, and it without that memory, predict once for each. */
ONDEVICE_API size_t ondevice_explain(ondevice_state *state, const char *text, size_t size, int label,
                                     ondevice_weight *words, size_t room);

/* Predicts `count` texts that lie end to end in `texts`, with the sizes in `sizes`. It saves a
 * binding the cost of many calls. `predictions` has room for `count` answers, and `scores` for
 * `count` rows of scores. Either may be NULL. */
ONDEVICE_API void ondevice_predict_batch(ondevice_state *state, const char *texts,
                                         const size_t *sizes, size_t count,
                                         ondevice_prediction *predictions, float *scores);

/* The number of slots' names, which is 0 unless the model was trained with `--slots`. */
ONDEVICE_API int ondevice_slot_count(const ondevice_model *model);

/* A slot's name, and a listed value, or NULL if there is no such. They are as labels are. */
ONDEVICE_API const char *ondevice_slot_name(const ondevice_model *model, int index, size_t *size);
ONDEVICE_API const char *ondevice_slot_value(const ondevice_model *model, int index, size_t *size);

/* Predicts, and finds the text's slots, which are in order and do not overlap. Returns their
 * number, and writes at most `room` of them: if there are more, call again with more room.
 * `prediction` may be NULL, and so may `slots` if there is no room. It overwrites the state's
 * scores. A model without slots finds none. */
ONDEVICE_API size_t ondevice_parse(ondevice_state *state, const char *text, size_t size,
                                   ondevice_prediction *prediction, ondevice_slot *slots,
                                   size_t room);

/* ---- Spelling correctors, which `ondevice distill` writes
 *
 * They open, close and serve threads as classifiers do, and correcting allocates nothing. */

typedef struct ondevice_corrector ondevice_corrector;
typedef struct ondevice_corrector_state ondevice_corrector_state;

#define ONDEVICE_ALTERNATIVES 5

typedef struct {
  const char *text; /* in the case that the word was typed in, and with no final zero */
  size_t size;
  float probability;
} ondevice_alternative;

/* A word, number or punctuation mark, or two words that are likely to be one. */
typedef struct {
  size_t start, end; /* in the text's bytes */
  int change;        /* 1 if the first alternative replaces it */
  int count;
  ondevice_alternative alternatives[ONDEVICE_ALTERNATIVES]; /* best first */
} ondevice_word;

/* All zeros are the defaults. */
typedef struct {
  float caution; /* A replacement is made only if its probability is above this, from 0 to 1. */
  /* Called for each word in order, unless it is NULL. `word` lasts until it returns. */
  void (*each_word)(void *context, const ondevice_word *word);
  void *context;
  /* 1 if the text is still being typed. A word is then left alone if nothing follows it, or only
   * an apostrophe. */
  int typing;
} ondevice_correcting;

/* A corrector that release 0.3.0 exported is ONDEVICE_UNSUPPORTED. */
ONDEVICE_API ondevice_status ondevice_corrector_open(const void *file, size_t size,
                                                     ondevice_corrector **model,
                                                     const char **message);
ONDEVICE_API void ondevice_corrector_close(ondevice_corrector *model);
ONDEVICE_API ondevice_corrector_state *ondevice_corrector_state_new(
    const ondevice_corrector *model);
ONDEVICE_API void ondevice_corrector_state_free(ondevice_corrector_state *state);

/* Makes a state leave the words in `lines` as they are typed, in any case and with or without "'s".
 * A line may hold several words. The list replaces the state's last one, so a size of 0 clears it,
 * and the caller may free `lines` at once. With ONDEVICE_NO_MEMORY the last list stays. */
ONDEVICE_API ondevice_status ondevice_corrector_keep(ondevice_corrector_state *state,
                                                     const char *lines, size_t size);

/* Corrects a text of any length, and returns the size of the result, which has no final zero.
 * Only its first `room` bytes are written to `out`: if there are more, call again with more room.
 * Whatever is not replaced is copied, invalid bytes included. `options` and `out` may be NULL. */
ONDEVICE_API size_t ondevice_correct(ondevice_corrector_state *state, const char *text, size_t size,
                                     const ondevice_correcting *options, char *out, size_t room);

#ifdef __cplusplus
}
#endif

#endif

/* What JavaScript cannot say to the engine's header: structs, and a pointer to a function. */
#include <stdlib.h>

#include "ondevice.h"

#define IMPORT(name) __attribute__((import_module("js"), import_name(#name))) name
#define EXPORT(name) __attribute__((export_name(#name))) name

void IMPORT(word)(size_t start, size_t end, int change);
void IMPORT(alternative)(const char *text, size_t size, float probability);

static void each_word(void *context, const ondevice_word *found) {
  (void)context;
  word(found->start, found->end, found->change);
  for (const ondevice_alternative *a = found->alternatives; a < found->alternatives + found->count;
       a++) {
    alternative(a->text, a->size, a->probability);
  }
}

ondevice_state *EXPORT(default_state)(const ondevice_model *model) {
  return ondevice_state_new(model, ONDEVICE_DEFAULT_CACHE);
}

size_t EXPORT(correct)(ondevice_corrector_state *state, const char *text, size_t size,
                       float caution, int typing, char *out, size_t room) {
  const ondevice_correcting options = {.caution = caution, .typing = typing};
  return ondevice_correct(state, text, size, &options, out, room);
}

void EXPORT(posterior)(ondevice_corrector_state *state, const char *text, size_t size,
                       float caution, int typing) {
  const ondevice_correcting options = {
      .caution = caution, .each_word = each_word, .typing = typing};
  ondevice_correct(state, text, size, &options, NULL, 0);
}

/* classifier.ts reads these as numbers in a row. */
typedef char prediction_is_three_numbers[sizeof(ondevice_prediction) == 12 ? 1 : -1];
typedef char slot_is_five_numbers[sizeof(ondevice_slot) == 20 ? 1 : -1];
typedef char weight_is_three_numbers[sizeof(ondevice_weight) == 12 ? 1 : -1];

/* What a corrector and its state hold. ondevice/corrector is the specification, and the constants
 * here have the names that they have there. */
#ifndef ONDEVICE_CORRECTOR_H
#define ONDEVICE_CORRECTOR_H

#include "../../ops/evidence.h"
#include "../model.h"
#include "distances.h"

enum {
  MAX_BYTES = 1024,
  MAX_WORDS = 64,
  SHORTLIST = 24,
  CHOICES = 1 + SHORTLIST + 1, /* the word as typed, its candidates, and its two halves */
  LONGEST_SPELLING = 80,       /* bytes */
  EMBEDDING = 64,
  VECTOR = 48,
  NEIGHBOURS = 6,
  BYTE_ROWS = 128,
  COMMON_WORDS = 1152,
  PAIR_WIDTH = 4,
  SHAPES = (LONGEST_MIDDLE + 1) * (LONGEST_MIDDLE + 1),
  JUDGE_WIDTH = 64,
  JUDGE_HIDDEN = 32,
  CLUES = OD_CLUE_COUNT,
  WORD_FACTS = OD_FACT_COUNT,
  EDIT_FACTS = PAIRS * PAIR_WIDTH + COUNTS + 5,
  KEEP_FACTS = WORD_FACTS + 2 * PAIR_WIDTH,
  SPLIT_FACTS = WORD_FACTS + 6,
  JOIN_FACTS = 2 * WORD_FACTS + 2,
  FILTER_PROBES = 7,
  PADDING = OD_PANEL_VECTORS * OD_MOST_LANES /* A dense layer writes whole panels. */
};

enum { DROPPED, ADDED, FOLLOWS };
enum { PLAIN_MARK, ACCENT_MARK, APOSTROPHE_MARK };

#define RULED_OUT (-1e4f)

static inline int od_is_letter(int c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

typedef struct {
  uint32_t start;             /* in `letters` */
  uint8_t length, size, mark; /* After its letters come `size - length` bytes of its spelling. */
} od_entry;

typedef struct {
  int size;  /* words; as an id, it stands for any word that the vocabulary lacks */
  int kinds; /* of letter, with padding first and a foreign character last */
  od_entry *entries;
  uint8_t *letters, *byte_of, *rarity, *letter_of, *filter, *probes;
  int code_points;
  uint32_t filter_bits, slot_mask, *slots;
  int places;      /* in each of the search's parts */
  uint8_t *traits; /* [blocks of places][OD_PARTS][OD_TRAITS][OD_BLOCK_PLACES] */
} od_vocabulary;

typedef struct {
  od_dense hidden;
  float *out, *bias;
} od_logit;

struct ondevice_corrector {
  od_arena memory;
  const od_instruction_set *kernels;
  od_vocabulary vocabulary;

  uint8_t *codes, *scales;
  int *rows; /* of those two, for each word and then for an unknown one */
  od_rows table;
  od_dense recall, mix, refine, expect;

  int trigram_base;
  uint8_t *replacements, *trigrams[3];
  float chances[256]; /* that each cost stands for */

  od_dense word, edit, weigh;
  float *pairs, *shapes, *affixes, *verdict, *verdict_bias, *gains, *caution, *plain_fit;
  const float *plain_gains, *beam;
  od_logit keep, split, join;
};

/* A word of the window. */
typedef struct {
  int start, end;
  spelling key, name; /* A possessive's name is its stem. */
  uint8_t first_capital, last_capital, inner_capital, marked, apostrophe, possessive;
  uint8_t guarded, spellable, recognized, strange, searched;
  int own, twin, joined, halves[2], candidates[SHORTLIST];
  spelling meant[SHORTLIST]; /* the candidates' letters */
  float aligned[SHORTLIST], best, likeness, fit, join, clues[CLUES];
  float embedding[EMBEDDING + PADDING], expected[VECTOR + PADDING];
  float probabilities[CHOICES];
} od_typed;

typedef struct {
  od_arena memory;
  uint64_t *slots; /* NULL for an empty list */
  size_t mask;
} od_keep_list;

enum { OD_READINGS = 12 /* that go through the reader together */ };
enum { LONGEST_READING = 4 * (2 * LONGEST_SPELLING + 2) };

struct ondevice_corrector_state {
  od_arena memory;
  const ondevice_corrector *model;
  od_keep_list kept;
  int count, spellable;
  od_typed words[MAX_WORDS];
  float embedding_sum[EMBEDDING], clue_sums[CLUES];
  float layers[2][OD_READINGS][(NEIGHBOURS + 1) * EMBEDDING];
  uint8_t *nearest, *parts; /* for each place of the search */
  char readings[ONDEVICE_ALTERNATIVES][LONGEST_READING];
};

/* vocabulary.c */
void od_read_vocabulary(od_index *index, od_vocabulary *vocabulary);
int od_find(const od_vocabulary *vocabulary, const uint8_t *letters, int length, int apostrophe);
int od_in_filter(const od_vocabulary *vocabulary, const spelling *name);
void od_letters(const od_vocabulary *vocabulary, int id, spelling *word);
size_t od_spell(const od_vocabulary *vocabulary, int id, char *out);
void od_shortlist(ondevice_corrector_state *state, od_typed *word);

/* casing.c. Each byte of `spelled` gives at most four in `out`. With `is_curly`, so are the
 * apostrophes, unless the typed word has a straight one. */
size_t od_restore_case(od_reader spelled, od_reader typed, int is_curly, char *out);
int od_is_kept(const od_keep_list *list, od_reader word);

/* How far a text has been read for placeholders, and the end of the last one. Zeros at first. */
typedef struct {
  size_t read, end;
} od_placeholders;

/* typed.c. Whether the byte `at` is inside one. Ask about a text's bytes in their order. */
int od_in_placeholder(od_placeholders *found, const uint8_t *text, size_t size, size_t at);

/* Finds a window's words. Returns 0 if they are too many. */
int od_read_typed(ondevice_corrector_state *state, const uint8_t *text, int size);

/* Gives each of them its `probabilities`, and its `join` with the next. */
void od_judge(ondevice_corrector_state *state, const uint8_t *text);

#endif

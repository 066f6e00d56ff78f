/* Dense layers with Arm's dot products, which multiply sixteen pairs of bytes in one instruction.
 *
 * The weights are bytes already. An input becomes a whole number of three signed bytes, of which
 * the largest input fills the range, and so keeps as many digits as a float has. The sums for each
 * byte are exact, so no result depends on the rows beside it.
 */
#include "vectors.h"

#ifdef OD_HAS_DOT_PRODUCTS

/* Compilers differ on which targets may use the intrinsic, so this is the instruction itself. */
#ifdef __ARM_FEATURE_DOTPROD
#define WITH_DOT_PRODUCTS
#elif defined(__clang__)
#define WITH_DOT_PRODUCTS __attribute__((target("dotprod")))
#else
#define WITH_DOT_PRODUCTS __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define ADD_DOTS(sums, w, x, digit) \
  __asm__("sdot %0.4s, %1.16b, %2.4b[" #digit "]" : "+w"(sums) : "w"(w), "w"(x))

enum { DIGITS = 3, TILE_ROWS = 3, PANEL = OD_PANEL_VECTORS * LANES };

typedef struct {
  float unit;
  int8x16_t fours[OD_MOST_DOT_INPUTS / 4]; /* four inputs' low bytes, then middle, then high */
} digits;

static void split(const float *x, int count, digits *out) {
  const uint8x16_t by_digit = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const float range = 127 << 16;
  const int last = (count - 1) / 4;
  const od_integers is_input = (od_integers){0, 1, 2, 3} < count - 4 * last;
  const od_floats tail = (od_floats)((od_integers)load(x + 4 * last) & is_input);
  od_floats sizes = maximum(vabsq_f32(tail), splat(1e-30f));
  for (int i = 0; i < last; i++) sizes = maximum(sizes, vabsq_f32(load(x + 4 * i)));
  const float factor = range / vmaxvq_f32(sizes);
  out->unit = 1 / factor;
  for (int i = 0; i <= last; i++) {
    const od_bits whole = (od_bits)vcvtnq_s32_f32((i < last ? load(x + 4 * i) : tail) * factor);
    /* Adding 128 to each byte carries from those that will count as negative. */
    out->fours[i] = vqtbl1q_s8((int8x16_t)((whole + 0x808080) ^ 0x808080), by_digit);
  }
}

/* `rows` is a constant. */
WITH_DOT_PRODUCTS
OD_INLINE void tiles(int rows, const od_dense *layer, const digits *x, float *const *y) {
  const int8_t *weights = layer->weights;
  const size_t fours = (size_t)(layer->inputs + 3) / 4;
  for (int first = 0; first < layer->outputs; first += PANEL) {
    od_integers sums[TILE_ROWS * OD_PANEL_VECTORS][DIGITS];
    OD_UNROLL
    for (int i = 0; i < rows * OD_PANEL_VECTORS; i++) {
      sums[i][0] = sums[i][1] = sums[i][2] = (od_integers){0};
    }
    for (size_t four = 0; four < fours; four++, weights += 4 * PANEL) {
      OD_UNROLL
      for (int i = 0; i < rows * OD_PANEL_VECTORS; i++) {
        const int8x16_t w = vld1q_s8(weights + i % OD_PANEL_VECTORS * 16);
        const int8x16_t inputs = x[i / OD_PANEL_VECTORS].fours[four];
        ADD_DOTS(sums[i][0], w, inputs, 0);
        ADD_DOTS(sums[i][1], w, inputs, 1);
        ADD_DOTS(sums[i][2], w, inputs, 2);
      }
    }
    OD_UNROLL
    for (int i = 0; i < rows * OD_PANEL_VECTORS; i++) {
      const int row = i / OD_PANEL_VECTORS, at = first + i % OD_PANEL_VECTORS * LANES;
      od_floats sum = vcvtq_f32_s32(sums[i][2]);
      sum = multiply_add(sum, splat(256), vcvtq_f32_s32(sums[i][1]));
      sum = multiply_add(sum, splat(256), vcvtq_f32_s32(sums[i][0])) * x[row].unit;
      save(y[row] + at, multiply_add(sum, load(layer->scale + at), load(layer->bias + at)));
    }
  }
}

WITH_DOT_PRODUCTS
void od_dense_by_dot_products(const od_dense *layer, int count, float *const *x, float *const *y) {
  digits inputs[TILE_ROWS];
  for (int rows; count > 0; count -= rows, x += rows, y += rows) {
    rows = count < TILE_ROWS ? count : TILE_ROWS;
    for (int row = 0; row < rows; row++) split(x[row], layer->inputs, &inputs[row]);
    if (rows == 1) tiles(1, layer, inputs, y);
    if (rows == 2) tiles(2, layer, inputs, y);
    if (rows == 3) tiles(3, layer, inputs, y);
  }
}

#endif

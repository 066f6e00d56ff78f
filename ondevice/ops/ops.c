#include "ops.h"

const od_op *const od_ops[OD_MAX_OPS + 1] = {&od_projection_op, &od_search_op, &od_grams_op};

#define OD_SOURCE "../engine/networks.c"
#include "../ops/avx2.h"

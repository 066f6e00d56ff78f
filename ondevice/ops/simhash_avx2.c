#define OD_SOURCE "simhash.c"
#include "avx2.h"

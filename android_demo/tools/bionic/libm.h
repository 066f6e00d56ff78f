/* As libc.h, for math.h and libm.so. */
#ifndef ONDEVICE_BIONIC_LIBM_H
#define ONDEVICE_BIONIC_LIBM_H

float expf(float);
float fmaxf(float, float);
float logf(float);
float sqrtf(float);

#endif

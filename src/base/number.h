/* Numbers that come from outside, and may be anything. */
#pragma once

#include <stdint.h>

/* The whole part, or the nearest that fits; 0 for NaN. A cast of those is undefined. */
static inline int64_t saturate(double number) {
    return number >= 0x1p63   ? INT64_MAX
           : number > -0x1p63 ? (int64_t)number
           : number < 0       ? INT64_MIN
                              : 0;
}

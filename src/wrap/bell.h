/* A descriptor that is readable from its ringing until it is cleared. Neither blocks. */
#pragma once

int bell_create(void);
void bell_ring(int bell);
void bell_clear(int bell);

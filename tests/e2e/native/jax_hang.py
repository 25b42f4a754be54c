"""Waits for a compiled loop that never ends."""

import jax
import jax.numpy as jnp

endless = jax.jit(lambda x: jax.lax.while_loop(lambda v: v[0, 0] < 2, lambda v: jnp.sin(v @ v), x))
start = jnp.zeros((256, 256))
compiled = endless.lower(start).compile()
print("ready", flush=True)
compiled(start).block_until_ready()

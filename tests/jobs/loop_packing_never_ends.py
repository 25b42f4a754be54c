"""A document longer than the context never fits, so the packing loop spins on it.

Launch: nice python $JOB
Cue: step 49
State: stuck
Cause: endless-loop
"""

import toy


def pack(lengths, context):
    position = 0
    while position < len(lengths):  # blame
        if lengths[position] <= context:  # blame
            yield lengths[position]
            position += 1


for step, length in enumerate(pack([512] * 50 + [9000] + [512] * 50, context=4096)):
    print(f"step {step} loss {toy.compute() / length:.4f}")

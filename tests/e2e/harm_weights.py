"""Trains real DDP and JAX jobs with and without `unstall`, and compares their weights."""

import hashlib
import json

from harness import Sandbox
from harness_training import Training
from paths import UNSTALL

STEPS, PAUSE = 300, 0.02


def count_native_stacks(training):
    """Asks each host's watcher once."""
    answers = [
        host.run([UNSTALL, "stacks", "--native", "--json"]).stdout for host in training.hosts
    ]
    reports = [json.loads(line) for answer in answers for line in answer.splitlines()]
    return sum(bool(stack["native"]) for report in reports for stack in report["stacks"])


def digest(weights):
    return hashlib.sha256(b"".join(weights)).hexdigest()[:12]


def train(framework, spoil=False):
    """With `spoil`, the control: the second run's data differs in one bit of each row."""
    with Sandbox() as sandbox:
        training = Training(sandbox, framework)
        training.start_bare(steps=STEPS, pause=0)
        bare = training.weights()
        if spoil:
            shard = training.shard_of(training.hosts[0])
            data = bytearray(shard.read_bytes())
            data[:: 17 * 4] = bytes(byte ^ 1 for byte in data[:: 17 * 4])
            shard.write_bytes(data)
        training.start_watched(steps=STEPS, pause=PAUSE)
        training.wait_for_steps(1)
        stacks = 0
        while not any(run.ended() for run in training.runs):
            stacks += count_native_stacks(training)
        watched = training.weights()
    assert stacks
    return {
        "harm": [] if watched == bare else ["the weights differ"],
        "steps": STEPS,
        "native stacks": stacks,
        "SHA-256": f"{digest(bare)} and {digest(watched)}",
    }

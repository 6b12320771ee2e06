"""A contender's side of the protocol in src/protocol.rs."""

import gc
import json
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Answer = dict[str, int]
Play = Callable[[Json], Answer]


def read_task() -> Json:
    task: Json = json.loads(sys.stdin.readline())
    return task


def serve(version: str, play: Play) -> None:
    # Keeps the collector from walking the modules and the input in every round.
    gc.freeze()
    print(json.dumps({"version": version}), flush=True)
    for line in sys.stdin:
        print(json.dumps(play(json.loads(line))), flush=True)

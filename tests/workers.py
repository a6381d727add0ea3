"""Stand-ins for workers, and calls for real ones to make."""

import os
import pickle
from concurrent.futures import Future


class InlineWorker:
    """Makes each call at once, in this process, but sees only what survives pickling."""

    def __init__(self, is_fatal=lambda call: False):
        self.is_fatal, self.is_dead = is_fatal, False

    def submit(self, call):
        future = Future()
        self.is_dead = self.is_dead or self.is_fatal(call.args[0])
        if self.is_dead:
            future.set_exception(ChildProcessError("It was killed."))
        else:
            future.set_result(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(call))())))
        return future

    def close(self):
        self.is_dead = True


def batch_of(call, function):
    """The inputs, if the pool is having a worker apply this function to a batch."""
    applied = getattr(call, "func", None)
    return call.args[-1] if applied is function else []


def doubled(numbers):
    print("A library's remark must not be taken for a result.", flush=True)
    if 13 in numbers:
        os._exit(9)
    return [2 * each for each in numbers]

"""Workers on a Ray cluster."""

import logging
import os
import pickle
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from rewardaudit.engine.spread.pool import Call, Pool
from rewardaudit.errors import UsageError, cause_of, missing_extra

LOCAL = "local"

_ADDRESS = re.compile(r"local|auto|([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# One forward pass gains little from more cores, and each worker holds a copy of the weights.
_MOST_CORES_EACH = 8
_SECONDS_TO_ANSWER = 20


def is_address(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None


class Cluster:
    """A run's actors. Ray is not joined, or started, until a model needs them."""

    def __init__(self, address: bool | str) -> None:
        if address is not True and not (isinstance(address, str) and is_address(address)):
            raise UsageError(f"A Ray cluster's address is HOST:PORT or auto, not {address!r}.")
        if not find_spec("ray"):
            raise missing_extra("ray", "--ray")
        self._address = LOCAL if address is True else str(address)
        self._opened = ExitStack()

    @cached_property
    def pool(self) -> Pool:
        import ray

        self._opened.enter_context(_connected(self._address))
        count, share = _shares([node["Resources"] for node in ray.nodes() if node["Alive"]])
        pool = Pool([partial(_ActorWorker, ray.remote(**share)(_Actor))] * count)
        self._opened.callback(pool.close)
        return pool

    def close(self) -> None:
        self._opened.close()


@contextmanager
def on_this_machine() -> Iterator[None]:
    """Ray's nodes that start within this block listen on loopback, and contact nothing outside."""
    from ray._private import node, ray_constants

    settings = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    # Ray has no options for these. Asked for 127.0.0.1, it takes the address by which it would
    # reach a public DNS server. And without a dashboard its API server does one thing: it asks
    # the clouds' metadata services where it is, for statistics, even when those are off.
    with (
        patch.dict(os.environ, settings),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(node.Node, "start_api_server"),
    ):
        yield


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """A connection that the caller already has is used, and left open."""
    import ray

    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (LOCAL, "auto", current):
            raise UsageError(
                f"This process is connected to Ray at {current}, not {address}. Pass ray=True to "
                "use that cluster, or call ray.shutdown() first."
            )
        yield
        return
    host, _, port = address.rpartition(":")
    is_here = address == LOCAL or host in _LOOPBACK
    try:
        try:
            if host:  # Ray would go on trying a wrong address for many minutes.
                socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_ANSWER).close()
            with on_this_machine() if is_here else nullcontext():
                ray.init(
                    address,
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
        except Exception as error:
            raise UsageError(
                f'Ray cannot be used at "{address}": {cause_of(error)}. Run this on one of the '
                'machines of a cluster that "ray status" shows, or give --ray no address to use '
                "only this one."
            ) from error
        yield
    finally:
        ray.shutdown()


def _shares(nodes: Sequence[Mapping[str, float]]) -> tuple[int, dict[str, Any]]:
    """How many actors there should be, and what each asks for: all alike, so any fits anywhere."""
    if gpus := sum(int(node.get("GPU", 0)) for node in nodes):
        return gpus, {"num_gpus": 1, "num_cpus": 0}
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if not cores:
        raise UsageError("The Ray cluster offers no GPU and no CPU. Add a node that does.")
    each = min(_MOST_CORES_EACH, *cores)
    return sum(count // each for count in cores), {"num_cpus": each}


class _Actor:
    def make(self, call: bytes) -> Any:
        """It comes pickled, since Ray's own way would leave its arrays read-only."""
        return pickle.loads(call)()


class _ActorWorker:
    def __init__(self, actor_class: Any) -> None:
        self._actor = actor_class.remote()

    def submit(self, call: Call) -> Future[Any]:
        future: Future[Any] = self._actor.make.remote(pickle.dumps(call)).future()
        return future

    def close(self) -> None:
        import ray

        ray.kill(self._actor)

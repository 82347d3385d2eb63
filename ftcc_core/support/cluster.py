"""Runs a function over many items on a Dask cluster."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from ftcc_core.errors import OptionError
from ftcc_core.support.extras import require
from ftcc_core.support.wording import listed

REGISTER_TRIES = 5
CONNECT_SECONDS = 10
WORKER_SECONDS = 60


def map_in_order[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    scheduler: str | None,
    lost: Callable[[Item], Result] | None = None,
) -> Generator[Result]:
    """Yields `function(shared, item)` for each item, in order: on the cluster at `scheduler`, or here if that is None.

    `shared` goes to each worker once, also to one that joins later. Only a few items a thread are under way at a
    time, and those of a worker that dies are done again. An item that keeps killing workers gives `lost(item)`, or
    without that an error.
    """
    if scheduler is None:
        yield from (function(shared, item) for item in items)
        return
    distributed = require("distributed", "dask")

    class Holder(distributed.WorkerPlugin):  # type: ignore[name-defined]
        def __init__(self, packed: bytes) -> None:
            self.packed = packed

        def setup(self, worker: Any) -> None:
            self.shared = pickle.loads(self.packed)

    name = f"ftcc-{uuid4().hex}"
    with _connect(distributed, scheduler) as client:
        _check_ready(client, scheduler)
        _register(client, Holder(pickle.dumps(shared)), name, scheduler)
        most_pending = 4 * sum(client.nthreads().values())
        pending: deque[Any] = deque()

        def oldest_result() -> Result:
            future, item = pending.popleft()
            try:
                return future.result()
            except distributed.KilledWorker:
                if lost is None:
                    raise
                return lost(item)

        try:
            for item in items:
                # Packed, so that Dask does not search a long list of texts for tasks.
                pending.append((client.submit(_work, function, name, pickle.dumps(item), pure=False), item))
                if len(pending) >= most_pending:
                    yield oldest_result()
            while pending:
                yield oldest_result()
        except Exception as error:
            if client.status == "running" and not isinstance(
                error, distributed.KilledWorker | distributed.CancelledError
            ):
                raise
            raise OptionError(f"The cluster at {scheduler} lost the work. See its logs, and run again.") from error
        finally:
            if client.status == "running":
                client.cancel([future for future, _ in pending])
                with suppress(OSError):  # A worker has just died.
                    client.unregister_worker_plugin(name)


def _register(client: Any, plugin: Any, name: str, scheduler: str) -> None:
    """It fails if a worker has died and the scheduler does not know yet. Doing it again is harmless."""
    for _ in range(REGISTER_TRIES):
        with suppress(OSError):
            client.register_plugin(plugin, name=name)
            return
        time.sleep(1)
    raise OptionError(f"The cluster at {scheduler} keeps losing workers. See its logs, and run again.")


def _connect(distributed: Any, scheduler: str) -> Any:
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise OptionError(
            f"No Dask scheduler answers at {scheduler}. Check the address, as in tcp://host:8786."
        ) from None


def _check_ready(client: Any, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise OptionError(f"The cluster at {scheduler} has no workers. Start one: dask worker {scheduler}") from None

    # A local function travels as code, so it runs even where ftcc is missing.
    def has_ftcc() -> bool:
        return find_spec("ftcc_core") is not None

    installed = {scheduler: client.run_on_scheduler(has_ftcc), **client.run(has_ftcc, on_error="ignore")}
    if lacking := [address for address, found in installed.items() if not found]:
        raise OptionError(f"The cluster lacks ftcc at {listed(lacking)}. Install it there.")


def _work(function: Callable[[Any, Any], Any], name: str, packed_item: bytes) -> Any:
    from distributed import get_worker

    holder: Any = get_worker().plugins[name]
    return function(holder.shared, pickle.loads(packed_item))

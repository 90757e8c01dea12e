"""Spread numbered pieces of work over threads or a cluster. No other code schedules work on dask."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from picv._version import __version__
from picv.errors import InputError
from picv.options import check_whole

type Work = Callable[[Any, Any], Any]  # (shared, argument) -> result; a module-level function, so that it pickles
type Consume = Callable[[Any, Any], object]  # (item, result)
_GRAPH_ITEMS = 1024
_LOST_RETRIES = 5


def _first(value: Any, *_after: Any) -> Any:
    return value


class Threads:
    """dask's threaded scheduler. It opens no socket."""

    def __init__(self, threads: int | None = None) -> None:
        from dask.system import CPU_COUNT

        if threads is not None:
            check_whole("threads", threads, 1)
        self.threads: int = threads or CPU_COUNT

    @property
    def local(self) -> Threads:
        """Where to run work on data that stay in this process."""
        return Threads(self.threads)

    def run(
        self, work: Work, shared: Any, items: Sequence[Any], consume: Consume, argument: Callable[[Any], Any] = _first
    ) -> None:
        """Call `consume(item, work(shared, argument(item)))` for each item, consuming in order and one at a time.

        Only a few results wait at any time, so memory stays flat.
        """
        if len(items) < 2:  # nothing to spread
            for item in items:
                consume(item, work(shared, argument(item)))
            return
        import dask.threaded

        def compute(item: Any, *_after: Any) -> Any:
            return work(shared, argument(item))

        def finish(item: Any, result: Any, *_after: Any) -> None:
            consume(item, result)

        window = 2 * self.threads + 1
        with ThreadPoolExecutor(self.threads, "picv") as pool:
            for start in range(0, len(items), _GRAPH_ITEMS):
                graph: dict[Any, Any] = {}
                for index, item in enumerate(items[start : start + _GRAPH_ITEMS]):
                    graph["work", index] = (partial(compute, item), *[("done", index - window)] * (index >= window))
                    graph["done", index] = (
                        partial(finish, item),
                        ("work", index),
                        *[("done", index - 1)] * (index > 0),
                    )
                dask.threaded.get(graph, ("done", index), pool=pool)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        results: list[Any] = []
        self.run(lambda _, item: function(item), None, items, lambda _, result: results.append(result))
        return results


def _on_worker(version: str, work: Work, shared: Any, argument: Any) -> Any:
    from distributed import get_worker

    try:
        if version != __version__:
            raise InputError(f"it has picv {__version__}, not {version}.")
        return work(shared, argument)
    except InputError as error:
        return InputError(
            f"The worker at {get_worker().address} cannot do its part: {error} Workers need the same picv, and "
            "read the genotype files themselves, at the same paths."
        )


class Cluster(Threads):
    """A dask.distributed client. What the pieces share is sent once, and again only if workers die holding it."""

    def __init__(self, client: Any, threads: int | None) -> None:
        super().__init__(threads)
        self.client = client
        self._sent: tuple[Any, Any] = (None, None)

    def _send(self, shared: Any) -> Any:
        if self._sent[0] is not shared or self._sent[1].status != "finished":
            if not self.client.nthreads():
                logging.getLogger("picv").warning("Waiting for a dask worker to start.")
                self.client.wait_for_workers(1)
            self._sent = shared, self.client.scatter([shared], hash=False)[0]
        return self._sent[1]

    def run(
        self, work: Work, shared: Any, items: Sequence[Any], consume: Consume, argument: Callable[[Any], Any] = _first
    ) -> None:
        from distributed import KilledWorker

        waiting = deque(items)
        running: deque[tuple[Any, Any]] = deque()
        losses = 0
        try:
            while waiting or running:
                window = 2 * sum(self.client.nthreads().values()) + 2
                while waiting and len(running) < window:
                    item = waiting.popleft()
                    running.append(
                        (
                            item,
                            self.client.submit(
                                _on_worker, __version__, work, self._send(shared), argument(item), pure=False
                            ),
                        )
                    )
                try:
                    result = running[0][1].result()
                except (CancelledError, KilledWorker) as error:
                    if (losses := losses + 1) > _LOST_RETRIES or self.client.status != "running":
                        raise InputError(
                            f"The cluster keeps losing work ({error}). See its logs, then add --resume."
                        ) from None
                    waiting.extendleft(item for item, _ in reversed(running))
                    running.clear()
                    self._sent = (None, None)
                    continue
                if isinstance(result, InputError):
                    raise result
                losses = 0
                consume(running.popleft()[0], result)
        finally:
            running.clear()  # dropping the futures cancels them


@contextmanager
def runner(threads: int | None, scheduler: str | None = None, client: Any = None) -> Iterator[Threads]:
    if client is not None:
        yield Cluster(client, threads)
    elif scheduler is None:
        yield Threads(threads)
    else:
        from distributed import Client

        try:
            connected = Client(scheduler, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler: cannot reach a dask scheduler at {scheduler} ({error}).") from None
        with connected:
            yield Cluster(connected, threads)

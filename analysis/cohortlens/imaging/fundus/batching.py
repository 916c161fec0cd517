"""Let threads that each measure one photograph share a GPU in batches."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def gathering(run: Callable[[Sequence[Item]], Sequence[Result]], *, most: int) -> Callable[[Item], Result]:
    """Turn a function of a batch into a function of one item, for many threads to call.

    Whichever thread gets its turn runs all the items that arrived while the last batch was running, so
    none ever waits for a batch to fill.
    """
    waiting: deque[tuple[Item, Future[Result]]] = deque()
    turn = threading.Lock()

    def call(item: Item) -> Result:
        own: Future[Result] = Future()
        waiting.append((item, own))
        with turn:
            while not own.done():
                items, futures = zip(
                    *(waiting.popleft() for _ in range(min(most, len(waiting)))), strict=True
                )
                try:
                    for future, result in zip(futures, run(items), strict=True):
                        future.set_result(result)
                except BaseException as error:
                    for future in futures:
                        future.set_exception(error)
        return own.result()

    return call

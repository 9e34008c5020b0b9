"""How many threads torch gets for one piece of work.

OpenMP's threads wait for each other by spinning, at the end of every operation. If one of them
has no core, because of other processes or a CPU quota, two threads are many times slower than
one. So work gets no more threads than there are free cores. That limit is the calling thread's
own and ends with the work: the process's settings stay as they are.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import psutil
import torch
from threadpoolctl import ThreadpoolController

from ...exported.cores import allowed_cores, n_usable_cores

_Result = TypeVar("_Result")
_IMPORTING_PROCESS = os.getpid()
_SAMPLE_SECONDS = 0.3  # the system counts CPU time in hundredths of a second
_IDLE_CHATTER = 0.3  # of a core: what a quiet machine's services may use


def run_on_free_cores(work: Callable[[], _Result]) -> _Result:
    if (process := os.getpid()) == _IMPORTING_PROCESS:
        return _limited(work, lambda: _load().n_free_cores())
    # A forked child, as of `nlp.pipe(n_process=2)`, inherits OpenMP's team without its threads,
    # and would wait for them for ever. A new thread has no team. Its siblings have the other cores.
    return _thread_of(process).submit(copy_context().run, run_on_one_core, work).result()


def run_on_one_core(work: Callable[[], _Result]) -> _Result:
    return _limited(work, lambda: 1)


def _limited(work: Callable[[], _Result], limit: Callable[[], int]) -> _Result:
    n_threads = torch.get_num_threads()  # first, as a thread's first call resets its count
    if n_threads == 1 or (n_free := limit()) >= n_threads:
        return work()
    with _openmp().limit(limits=n_free):
        return work()


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@cache
def _thread_of(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


class Load:
    """Watches how much of our cores other processes use. Until the first sample, all are free."""

    def __init__(self) -> None:
        self._since, self._used = time.monotonic(), _used_by_others()
        self._n_usable = self._n_free = n_usable_cores()

    def n_free_cores(self) -> int:
        if (elapsed := time.monotonic() - self._since) >= _SAMPLE_SECONDS:
            used = _used_by_others()
            n_busy = (used - self._used) / elapsed
            self._n_free = int(len(allowed_cores()) - n_busy + _IDLE_CHATTER)
            self._since, self._used = self._since + elapsed, used
        return max(1, min(self._n_free, self._n_usable))


@cache
def _load() -> Load:
    """The watch starts with the first work that could use several threads."""
    return Load()


def _used_by_others() -> float:
    """RETURNS CPU seconds, from an arbitrary start."""
    try:
        times = psutil.cpu_times(percpu=True)
    except OSError:  # a sandbox may hide them
        return 0.0
    ours = allowed_cores()
    busy = sum(t.user + t.system + getattr(t, "nice", 0) for i, t in enumerate(times) if i in ours)
    return busy - time.process_time()

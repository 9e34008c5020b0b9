"""Running torch in a forked process, as `nlp.pipe(n_process=2)` makes.

OpenMP keeps a team of threads for each thread that uses it. A forked child inherits the
main thread's team without the threads, and would wait for them for ever. A new thread has
no team yet. It is also held to one core, as the other processes have the others. That limit
is the thread's own, so the process's settings stay as they are.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

_Result = TypeVar("_Result")
_IMPORTING_PROCESS = os.getpid()


def run_safely(work: Callable[[], _Result]) -> _Result:
    process = os.getpid()
    return work() if process == _IMPORTING_PROCESS else _thread_of(process).submit(work).result()


@cache
def _thread_of(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, initializer=_keep_to_one_core)


def _keep_to_one_core() -> None:
    torch.get_num_threads()  # a thread's first call to torch resets its count
    threadpool_limits(1, user_api="openmp")

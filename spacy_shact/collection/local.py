"""The engine for one machine."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from threading import Thread

import torch

from .job import Job, Shard
from .worker import Worker


def run_in_processes(job: Job, shards: list[Shard], n_process: int, gpu_id: int) -> Iterator[int]:
    """Yield the number of rows of each shard as it is done."""
    n_threads = max(1, torch.get_num_threads() // n_process)
    # Spawned, because neither CUDA nor OpenMP survives a fork.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(n_process, context, _start_process, (n_threads,))
    try:
        for done in as_completed([pool.submit(_run, job, gpu_id, shard) for shard in shards]):
            yield done.result()
    except BrokenProcessPool:
        raise OSError(
            "A worker process died, perhaps for lack of memory. Run the command again to go on, "
            "with a lower --n-process if need be."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process(n_threads: int) -> None:
    torch.set_num_threads(n_threads)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would outlive a killed parent, and wait for work for ever."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


_load = cache(Worker)


def _run(job: Job, gpu_id: int, shard: Shard) -> int:
    return _load(job, gpu_id).run(shard)

"""The engine for one machine."""

import multiprocessing
import os
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from threading import Thread

import torch

from .job import Job, Outcome, Shard
from .worker import run_in_this_process

MAIN_GUARD = 'A Python script must call apply() under `if __name__ == "__main__":`.'


def run_in_processes(
    job: Job, shards: list[Shard], n_process: int, gpu_id: int
) -> Generator[Outcome, None, None]:
    """Yield each shard's outcome as it is done."""
    n_threads = max(1, torch.get_num_threads() // n_process)
    # Spawned, because neither CUDA nor OpenMP survives a fork.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(n_process, context, _start_process, (n_threads,))
    try:
        tasks = [pool.submit(run_in_this_process, job, gpu_id, shard) for shard in shards]
        for done in as_completed(tasks):
            yield done.result()
    except BrokenProcessPool:
        raise OSError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume, "
            f"with a lower --n-process if need be. {MAIN_GUARD}"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process(n_threads: int) -> None:
    torch.set_num_threads(n_threads)
    os.environ["OMP_NUM_THREADS"] = str(n_threads)  # which an exported pipeline follows
    exit_with_parent()


def exit_with_parent() -> None:
    """A child process would outlive a killed parent, and wait for work for ever."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    Thread(target=wait, daemon=True).start()

"""The engine for one machine."""

import multiprocessing
import os
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from itertools import cycle, islice
from multiprocessing.queues import SimpleQueue
from threading import Thread

import psutil
import torch

from ..errors import ShactError
from ..exported.cores import n_usable_cores
from .job import Job, Outcome, Shard
from .worker import run_in_this_process

MAIN_GUARD = 'A Python script must call apply() under `if __name__ == "__main__":`.'
# A card reads several times as fast as one process can tokenise and annotate.
_PER_CARD = 4
_WORKER_BYTES = 4 << 30  # that a worker with a base encoder needs, on the card and on the host

_gpu_id = -1  # of this process, if it is a worker


def processes_for(gpu_ids: Sequence[int]) -> int:
    """RETURNS enough to keep these cards busy, as far as the cores and the memory allow."""
    if not gpu_ids or max(gpu_ids) >= torch.cuda.device_count():
        return 1  # loading the pipeline will say what is wrong
    card_bytes = min(torch.cuda.get_device_properties(i).total_memory for i in gpu_ids)
    by_cards = len(gpu_ids) * min(_PER_CARD, card_bytes // _WORKER_BYTES)
    by_host = min(n_usable_cores(), psutil.virtual_memory().available // _WORKER_BYTES)
    return max(min(by_cards, by_host), len(gpu_ids))


def check_gpus(gpu_ids: Sequence[int]) -> None:
    """Before any worker starts, and without taking up memory on a card."""
    if (gpu_id := max(gpu_ids)) >= (n_cards := torch.cuda.device_count()):
        raise ShactError(
            f"--gpu-id {gpu_id} cannot be used: torch finds {n_cards} GPUs with CUDA, numbered "
            "from 0. Pass --gpu-id -1 for the CPU."
        )


def run_in_processes(
    job: Job, shards: list[Shard], n_process: int, gpu_ids: Sequence[int]
) -> Generator[Outcome, None, None]:
    """Yield each shard's outcome as it is done. The processes take the cards in turn."""
    n_threads = max(1, torch.get_num_threads() // n_process)
    # Spawned, because neither CUDA nor OpenMP survives a fork.
    context = multiprocessing.get_context("spawn")
    cards = context.SimpleQueue()
    for gpu_id in islice(cycle(gpu_ids or [-1]), n_process):
        cards.put(gpu_id)
    pool = ProcessPoolExecutor(n_process, context, _start_process, (n_threads, cards))
    try:
        tasks = [pool.submit(_run, job, shard) for shard in shards]
        for done in as_completed(tasks):
            yield done.result()
    except BrokenProcessPool:
        raise OSError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume, "
            f"with a lower --n-process if need be. {MAIN_GUARD}"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process(n_threads: int, cards: SimpleQueue) -> None:
    global _gpu_id
    _gpu_id = cards.get()
    torch.set_num_threads(n_threads)
    os.environ["OMP_NUM_THREADS"] = str(n_threads)  # which an exported pipeline follows
    exit_with_parent()


def _run(job: Job, shard: Shard) -> Outcome:
    return run_in_this_process(job, _gpu_id, shard)


def exit_with_parent() -> None:
    """A child process would outlive a killed parent, and wait for work for ever."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    Thread(target=wait, daemon=True).start()

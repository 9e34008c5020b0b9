"""The engine for Ray Data. Ray schedules and retries; shards are safe to repeat."""

import logging
import multiprocessing
import os
import pickle
from collections.abc import Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

from ..errors import ShactError, is_refusal, one_line
from .job import Job, Outcome, Shard
from .local_engine import MAIN_GUARD, exit_with_parent
from .worker import run_in_this_process

# A Ray of our own uses loopback, and talks to nobody else. Even with usage statistics off,
# Ray asks the cloud providers' metadata services where it runs: a proxy with no host makes
# those requests fail before they open a socket.
PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "http_proxy": "http://",
    "no_proxy": "127.0.0.1,localhost",
}
_MAX_TRIES = 3


class ShardActor:
    """It loads the pipeline with its first shard, so that a death in loading counts as a try."""

    def __init__(self, job: Job, use_gpu: bool) -> None:
        self.job, self.gpu_id = job, 0 if use_gpu else -1  # Ray shows each actor only its own GPU

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        return {"outcome": pickle.dumps(self._run(pickle.loads(row["shard"])))}

    def _run(self, shard: Shard) -> Outcome:
        # Ray Data retries a task whose actor dies without end, and from 2.64 on takes no limit.
        # So each try leaves one byte in a file, and the task ends itself after the last.
        try:
            with (self.job.staging / f"tries-{shard.number:06}").open("ab") as tally:
                tally.write(b".")
                n_tries = tally.tell()
        except OSError as error:
            return Outcome(
                shard.number,
                f"A Ray worker cannot write to '{self.job.output}' ({error.strerror}). The model "
                "and the output must be at the same paths on every node.",
            )
        if n_tries > _MAX_TRIES:
            failure = f"Its worker died {_MAX_TRIES} times, perhaps for lack of memory."
            return Outcome(shard.number, failure)
        return run_in_this_process(self.job, self.gpu_id, shard)


def run_on_ray(
    job: Job, shards: list[Shard], n_actors: int | None, use_gpu: bool, address: str | None
) -> Generator[Outcome, None, None]:
    """Yield each shard's outcome as it is done.

    Ray's driver gets a process of its own, as it sets environment variables, signal handlers
    and loggers, and a caller may be using Ray for something else.
    """
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    driver = context.Process(target=_drive, args=(outbox, job, shards, n_actors, use_gpu, address))
    with outbox:
        driver.start()
    try:
        while isinstance(message := inbox.recv(), Outcome):
            yield message
    except EOFError:
        raise OSError(f"Ray's driver died. The same command resumes. {MAIN_GUARD}") from None
    except BaseException:
        driver.terminate()  # on which it shuts Ray down
        raise
    finally:
        driver.join()
        inbox.close()
    if message is not None:
        raise message


def _drive(outbox: Connection, *arguments: Any) -> None:
    """Send each outcome, and at the end None, or the error that ended the run."""
    exit_with_parent()
    try:
        with suppress(KeyboardInterrupt), closing(_map_shards(*arguments)) as outcomes:
            for outcome in outcomes:
                outbox.send(outcome)
            outbox.send(None)
    except Exception as error:
        if not is_refusal(error):
            raise
        outbox.send(error)


def _map_shards(
    job: Job, shards: list[Shard], n_actors: int | None, use_gpu: bool, address: str | None
) -> Generator[Outcome, None, None]:
    if address is None:
        os.environ.update(PRIVATE_RAY)  # before the import, which reads them
    import ray.data

    options = {} if address else {"include_dashboard": False}
    ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **options)
    try:
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        resource = "GPU" if use_gpu else "CPU"
        available = int(ray.cluster_resources().get(resource, 0))
        if not (n_actors or available):
            raise ShactError(f"Ray has no {resource}. For one that scales up, pass --n-process.")
        most = min(n_actors or available, len(shards))
        # Workers read their shards from disk, so only these descriptions pass through Ray.
        items = [{"shard": pickle.dumps(shard)} for shard in shards]
        done = ray.data.from_items(items, override_num_blocks=len(items)).map(
            ShardActor,
            fn_constructor_args=(job, use_gpu),
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                max_size=most,
                initial_size=max(1, min(most, available)),
                max_tasks_in_flight_per_actor=1,  # or a shard would wait behind a slow one
            ),
            num_cpus=1,
            num_gpus=int(use_gpu),
        )
        for row in done.iter_rows():
            yield pickle.loads(row["outcome"])
    except ray.exceptions.RayTaskError:
        raise  # a bug, with the worker's traceback
    except ray.exceptions.RayError as error:
        raise OSError(f"Ray gave up. {one_line(error)}") from error
    finally:
        ray.shutdown()

"""The engine for Ray Data. Ray schedules and retries; shards are safe to repeat."""

import logging
import os
import pickle
import traceback
from collections.abc import Generator
from typing import Any

from ..errors import ShactError
from .job import Job, Outcome, Shard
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
_MAX_TRIES = 3  # of a shard whose worker dies. Ray's own default has no end.
_MAX_LOST_SHARDS = 5


class ShardActor:
    """It loads the pipeline with its first shard, so that a death in loading counts as a try."""

    def __init__(self, job: Job, use_gpu: bool) -> None:
        self.job, self.gpu_id = job, 0 if use_gpu else -1  # Ray shows each actor only its own GPU

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            return {"result": pickle.dumps(self._run(pickle.loads(row["shard"])))}
        except Exception:  # Ray would count a bug among the lost shards, and hide it
            return {"result": pickle.dumps(RuntimeError(f"On Ray:\n{traceback.format_exc()}"))}

    def _run(self, shard: Shard) -> Outcome:
        if not self.job.state.is_dir():
            return Outcome(
                shard.number,
                f"A Ray worker cannot see '{self.job.output}'. The model, the input and the "
                "output must be at the same paths on every node.",
            )
        return run_in_this_process(self.job, self.gpu_id, shard)


def import_ray(address: str | None) -> Any:
    if address is None:
        os.environ.update(PRIVATE_RAY)
    try:
        import ray.data
    except ImportError as error:
        raise ShactError("--engine ray needs Ray. Install spacy-shact's 'ray' extra.") from error
    return ray


def run_on_ray(
    job: Job, shards: list[Shard], n_actors: int | None, use_gpu: bool, address: str | None
) -> Generator[Outcome, None, None]:
    """Yield each shard's outcome as it is done, and last those whose workers kept dying."""
    ray = import_ray(address)
    options = {} if address else {"include_dashboard": False}
    ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **options)
    try:
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.max_errored_blocks = _MAX_LOST_SHARDS - 1
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        resource = "GPU" if use_gpu else "CPU"
        available = int(ray.cluster_resources().get(resource, 0))
        if not (n_actors or available):
            raise ShactError(f"Ray has no {resource}. For one that scales up, pass --n-process.")
        most = min(n_actors or available, len(shards))
        # Workers read their own slices, so only these descriptions pass through Ray.
        items = [{"shard": pickle.dumps(shard)} for shard in shards]
        done = ray.data.from_items(items, override_num_blocks=len(items)).map(
            ShardActor,
            fn_constructor_args=(job, use_gpu),
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                max_size=most,
                initial_size=max(1, min(most, available)),
                max_tasks_in_flight_per_actor=1,  # or a death would cost the next shard a try
            ),
            num_cpus=1,
            num_gpus=int(use_gpu),
            max_restarts=-1,  # a long run loses many nodes
            max_task_retries=_MAX_TRIES - 1,
        )
        waiting = {shard.number for shard in shards}
        for row in done.iter_rows():
            if isinstance(result := pickle.loads(row["result"]), Exception):
                raise result
            waiting.discard(result.shard)
            yield result
        for number in sorted(waiting):
            yield Outcome(
                number, f"Its worker died {_MAX_TRIES} times, perhaps for lack of memory."
            )
    except ray.exceptions.RayError as error:
        cause = " ".join(str(error).split())
        raise OSError(f"Ray gave up, as its workers keep dying. {cause}") from error
    finally:
        ray.shutdown()

"""The engine for Ray Data. Ray schedules and retries; shards are safe to repeat."""

import logging
import os
import pickle
from collections.abc import Iterator
from typing import Any

from .job import Job, Shard
from .worker import Worker

# A Ray of our own uses loopback, and talks to nobody else. Even with usage statistics off,
# Ray asks the cloud providers' metadata services where it runs: a proxy with no host makes
# those requests fail before they open a socket.
PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "http_proxy": "http://",
    "no_proxy": "127.0.0.1,localhost",
}


class ShardActor:
    def __init__(self, job: Job, use_gpu: bool) -> None:
        if not job.state.is_dir():
            raise OSError(
                f"A Ray worker cannot see '{job.output}'. The model, the input and the output "
                "must be at the same paths on every node."
            )
        self.worker = Worker(job, 0 if use_gpu else -1)  # Ray shows each actor only its own GPU

    def __call__(self, row: dict[str, Any]) -> dict[str, int]:
        return {"n_rows": self.worker.run(pickle.loads(row["shard"]))}


def import_ray(address: str | None) -> Any:
    if address is None:
        os.environ.update(PRIVATE_RAY)
    try:
        import ray.data
    except ImportError as error:
        raise ImportError("--engine ray needs Ray. Install spacy-shact's 'ray' extra.") from error
    return ray


def run_on_ray(
    job: Job, shards: list[Shard], n_actors: int | None, use_gpu: bool, address: str | None
) -> Iterator[int]:
    """Yield the number of rows of each shard as it is done."""
    ray = import_ray(address)
    options = {} if address else {"include_dashboard": False}
    ray.init(address or "local", logging_level=logging.WARNING, log_to_driver=False, **options)
    try:
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resource = "GPU" if use_gpu else "CPU"
        available = int(ray.cluster_resources().get(resource, 0))
        if not (n_actors or available):
            raise ValueError(f"Ray has no {resource}. For one that scales up, pass --n-process.")
        most = min(n_actors or available, len(shards))
        # Workers read their own slices, so only these descriptions pass through Ray.
        items = [{"shard": pickle.dumps(shard)} for shard in shards]
        done = ray.data.from_items(items, override_num_blocks=len(items)).map(
            ShardActor,
            fn_constructor_args=(job, use_gpu),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=most, initial_size=max(1, min(most, available))
            ),
            num_cpus=1,
            num_gpus=int(use_gpu),
        )
        for row in done.iter_rows():
            yield row["n_rows"]
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise OSError(f"Ray gave up: {cause} Run the command again to go on.") from error
    finally:
        ray.shutdown()

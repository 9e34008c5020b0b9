"""How many cores this process can use, and whether it shares them with its siblings."""

import math
import multiprocessing
import os
from contextlib import suppress
from pathlib import Path

_PROC, _CGROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC
_IMPORTING_PROCESS = os.getpid()


def allowed_cores() -> set[int]:
    affinity = getattr(os, "sched_getaffinity", None)
    return affinity(0) if affinity else set(range(os.cpu_count() or 1))


def n_usable_cores() -> int:
    """Those that it may run on, or as many as its CPU quota pays for, as in a container."""
    return min([len(allowed_cores()), *map(math.ceil, _quotas())])


def _quotas() -> list[float]:
    """In cores: of this process's control group, and of each one above it."""
    quotas = []
    for line in _read(_PROC / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:  # version 2
                files = [_CGROUPS / folder / "cpu.max"]
            elif "cpu" in controllers.split(","):
                files = [_CGROUPS / "cpu" / folder / f"cpu.cfs_{x}_us" for x in ("quota", "period")]
            else:
                break
            match " ".join(map(_read, files)).split():
                case [quota, period] if quota.isdecimal():  # no limit is "max", or -1
                    quotas.append(int(quota) / int(period))
    return quotas


def is_worker_process() -> bool:
    """As of `nlp.pipe(n_process=4)`, uvicorn, gunicorn, uWSGI or Celery. The last three fork
    first and import afterwards, which only the system can tell."""
    if os.getpid() != _IMPORTING_PROCESS or multiprocessing.parent_process():
        return True
    if fields := _read(_PROC / "stat").rpartition(")")[2].split():
        return bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)
    return os.environ.get("SERVER_SOFTWARE", "").startswith("gunicorn")


def _read(path: Path) -> str:
    """RETURNS nothing on a system that lacks the file, or hides it."""
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""

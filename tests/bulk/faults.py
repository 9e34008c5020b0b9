"""Faults on a timetable that all processes of a run share.

An event is a batch for the component, or a step in writing a file. The folder that
SHACT_TEST_FAULTS names has the timetable, and a tally with one byte for each event so far.
"""

import errno
import json
import os
import signal
import sys
from pathlib import Path

from spacy_shact.pipeline.component import ShactSpans

POISON = "This text takes its worker with it ."
ALLOCATIONS = [
    MemoryError(),
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 64 bytes"),
    RuntimeError("could not create a primitive"),
    ValueError("array is too big"),
    OSError(errno.EIO, "Input/output error"),
]


def write_timetable(folder, events, poison=False):
    """events: by the number of the event, "kill" or "fail". RETURNS the run's environment."""
    (folder / "faults-1.dist-info").mkdir(parents=True, exist_ok=True)
    # spaCy loads every entry point of this group in every process that makes a pipeline.
    (folder / "faults-1.dist-info" / "METADATA").write_text("Name: faults\nVersion: 1\n")
    (folder / "faults-1.dist-info" / "entry_points.txt").write_text(
        "[spacy_factories]\nfaults = install_faults:faults\n"
    )
    (folder / "install_faults.py").write_text(
        "from tests.bulk import faults\nfaults.install(only_on_ray=True)\n"
    )
    (folder / "timetable").write_text(json.dumps({"events": events, "poison": poison}))
    (folder / "tally").write_bytes(b"")
    (folder / "met").write_text("")
    paths = [str(folder), str(Path(__file__).parents[2]), *sys.path]
    return {"SHACT_TEST_FAULTS": str(folder), "PYTHONPATH": os.pathsep.join(paths)}


def faults_met(folder):
    return (folder / "met").read_text().split()


def install(only_on_ray=False):
    if only_on_ray and not sys.argv[0].endswith("default_worker.py"):
        return
    folder = Path(os.environ["SHACT_TEST_FAULTS"])
    timetable = json.loads((folder / "timetable").read_text())

    def meet(name, error=None):
        with (folder / "met").open("a") as met:
            met.write(f"{name}\n")
        if error is None:
            os.kill(os.getpid(), signal.SIGKILL)
        raise error

    def event(name, errors):
        with (folder / "tally").open("ab", buffering=0) as tally:
            tally.write(b".")
            number = tally.tell()
        if (fault := timetable["events"].get(str(number))) == "kill":
            meet("kill")
        elif fault:
            meet(name, errors[number % len(errors)])

    def with_faults(step):
        def run(*args, **kwargs):
            event("write", [OSError(errno.ENOSPC, "No space left on device")])
            return step(*args, **kwargs)

        return run

    predict = ShactSpans.predict

    def predict_with_faults(self, docs):
        docs = list(docs)
        if timetable["poison"] and any(doc.text == POISON for doc in docs):
            meet("poison")
        event("allocation", ALLOCATIONS)
        return predict(self, docs)

    ShactSpans.predict = predict_with_faults
    os.fsync, Path.replace = with_faults(os.fsync), with_faults(Path.replace)

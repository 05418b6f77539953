"""Jobs that meet a fault, each in a process of its own. They fork from one that has done the slow imports."""

import multiprocessing
import os
import random
import resource
import signal
import socket
import sys
import threading

from hf_spans.cli import main
from hf_spans.registration import register
from hf_spans.workflows import prediction, training  # noqa: F401

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
_FORKS = multiprocessing.get_context("forkserver")


def _job(words, environment, folder, kill_at, largest_file, log):
    os.environ |= environment
    sys.stderr = sys.stdout = open(log, "a", buffering=1)  # noqa: PTH123, SIM115
    register()
    import hf_spans.data.table

    hf_spans.data.table.ROWS_IN_A_PART = 8
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    changes = 0

    def watch(event, args):
        """Every moment that matters lies just after a change to the folder. The delay reaches into longer writes."""
        nonlocal changes
        if (event in _CHANGES or (event == "open" and args[2] & os.O_CREAT)) and not str(args[0]).startswith("/dev"):
            changes += str(args[0]).startswith(folder) or not str(args[0]).startswith("/")
            if changes == kill_at:
                threading.Timer(
                    random.Random(kill_at).uniform(0, 0.003), os.kill, (os.getpid(), signal.SIGKILL)
                ).start()

    sys.addaudithook(watch)
    main(words)


def run(words, folder, processes=1, kill_at=None, largest_file=None):
    """The exit codes of `hf-spans WORDS`, and what it printed. As under a launcher, one failure stops them all."""
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    _FORKS.set_forkserver_preload(["faulty"])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "WORLD_SIZE": str(processes)}
    log, jobs = folder.with_suffix(".log"), []
    log.write_text("")
    for rank in range(processes):
        environment = shared | {"RANK": str(rank), "LOCAL_RANK": str(rank), "LOCAL_WORLD_SIZE": str(processes)}
        given = environment if processes > 1 else {}, str(folder), None if rank else kill_at, largest_file, log
        jobs.append(_FORKS.Process(target=_job, args=(list(map(str, words)), *given)))
        jobs[-1].start()
    for job in jobs:
        job.join(0 if jobs[0].exitcode else 300)
        job.kill()
        job.join()
    return jobs[0].exitcode, log.read_text()

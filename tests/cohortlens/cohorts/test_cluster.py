"""Importing on a real Dask scheduler, with worker processes on the loopback address."""

import os

import psutil
import pytest

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.importing import cluster, workers
from cohortlens.errors import InputError
from cohortlens.imaging.measure import Measurement

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_local_result(write_files, monkeypatch):
    folder = write_files(*(f"{index:03}.png" for index in range(400)), tables={"broken.png": "text"})
    local = import_cohort(folder, name="local", kind="xray")
    monkeypatch.setattr(cluster, "_FILES_PER_BATCH", 2)
    monkeypatch.setattr(workers, "measure_file", None)  # Nothing may be measured in this process.
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(**options, silence_logs=50) as running,
        distributed.Client(running) as client,
    ):
        victim, _survivor = map(psutil.Process, client.run(os.getpid).values())

        def kill_midway(stage, done, total):
            if stage == "Measuring images" and done == 20:
                victim.kill()

        remote = import_cohort(
            folder, name="remote", kind="xray", scheduler=running.scheduler_address, progress=kill_midway
        )
        assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert remote.manifest.parts == local.manifest.parts


def test_a_worker_without_the_files_is_an_error_not_an_exclusion(write_files):
    task = workers.Task(write_files("a.png") / "a.png", "xray", None)
    with pytest.raises(InputError, match="same path"):
        cluster._checked(task, Measurement(reason="File not found: it was moved or deleted"))


def test_an_address_that_is_none_says_so(write_files):
    with pytest.raises(InputError, match="No Dask scheduler"):
        import_cohort(write_files("a.png"), name="c", kind="xray", scheduler="nonsense://")

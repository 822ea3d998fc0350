"""Repeats and permutations on joblib's backends give exactly the local result."""

import os
import signal
import threading

import joblib
import numpy as np
import pandas as pd
import pytest

import fastdr

OPTIONS = {"cv": 3, "n_repeats": 3, "rp_runs": 3, "n_permutations": 30}


def assert_same(result, expected):
    pd.testing.assert_frame_equal(result.table, expected.table, check_exact=True)
    np.testing.assert_array_equal(result.permutation_scores, expected.permutation_scores)
    assert result.estimate == expected.estimate


@pytest.fixture(scope="module")
def local(made):
    return fastdr.compare(*made(), **OPTIONS)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("n_jobs", [1, -2, 3])
def test_thread_counts(made, local, threads, n_jobs):
    threads(3)
    options = OPTIONS | {"n_permutations": 0}
    assert fastdr.compare(*made(), n_jobs=n_jobs, **options).table.equals(local.table)


def test_dask_workers_all_take_part_and_get_the_data_once(made, local, client):
    with joblib.parallel_config(backend="dask"):
        assert_same(fastdr.compare(*made(), **OPTIONS), local)
    done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(done.values()) > 1
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    fetches = [[key for entry in log for key in entry["keys"]] for log in logs.values()]
    # Each was handed the study before the tasks began, and no task made it fetch that again.
    assert not [key for keys in fetches for key in keys if key.startswith("Study")]


def test_other_joblib_backends(made, local):
    class Custom(joblib.parallel.ThreadingBackend):
        """Not one of the backends that fastdr's own threads replace."""

    with joblib.parallel_config(backend=Custom(), n_jobs=2):
        assert_same(fastdr.compare(*made(), **OPTIONS), local)


def test_a_dask_worker_may_die_midway(made, local, client):
    from distributed import SchedulerPlugin

    pids, killed = client.run(os.getpid), threading.Event()

    class Killer(SchedulerPlugin):
        """Ends the first worker to finish a batch, along with its results and its data."""

        def transition(self, key, start, finish, *_, worker=None, **__):
            if finish == "memory" and "best_scores" in key and not killed.is_set():
                killed.set()
                os.kill(pids[worker], signal.SIGTERM)

    client.cluster.scheduler.add_plugin(Killer())
    with joblib.parallel_config(backend="dask"):
        assert_same(fastdr.compare(*made(), **OPTIONS), local)
    assert killed.is_set()


def test_a_dask_cluster_of_one_thread_gets_the_tasks(made, local, client):
    client.cluster.scale(1)
    client.sync(client.cluster._correct_state)
    [before] = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    with joblib.parallel_config(backend="dask"):
        assert_same(fastdr.compare(*made(), **OPTIONS), local)
    [after] = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert after - before == 1 + 1 + 3  # The study, one batch and three repeats.

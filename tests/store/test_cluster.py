"""A real scheduler and worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from distributed import Client

import polysim
from helpers import STYRENE, contents, run_command


@contextmanager
def running(folder, workers=2, lacking=(), memory="auto"):
    """The `lacking` kinds of process cannot import polysim."""

    def dask(kind, *arguments):
        options = ["--host", "127.0.0.1", "--scheduler-file", folder / "scheduler.json"]
        options += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        code = "import sys; sys.modules['polysim'] = None; " * (kind in lacking)
        code += "from dask.__main__ import main; main()"
        command = [sys.executable, "-c", code, kind, *arguments, *options]
        once = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": str(workers - 1)}
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder, env=once)

    processes = [dask("scheduler", "--port", "0")]
    options = ["--nthreads", "1", "--no-nanny", "--memory-limit", memory]
    processes += [dask("worker", *options) for _ in range(workers)]
    try:
        with Client(scheduler_file=str(folder / "scheduler.json"), timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
            yield client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with running(tmp_path) as parts:
        yield parts


def test_a_cluster_that_loses_a_worker_writes_the_same_files(cluster, tmp_path):
    client, (_, worker, _) = cluster

    def kill_part_way(share):
        if 0.3 < share < 1:
            worker.kill()

    polysim.write("living", tmp_path / "far", 400_000, 1, client=client, progress=kill_part_way)
    assert worker.poll() is not None
    assert contents(tmp_path / "far") == contents(
        polysim.write("living", tmp_path / "near", 400_000, 1).path
    )
    assert not list((tmp_path / "far").glob("*.tmp"))

    arguments = ("--graphs", 200, "--seed", 1, "--out", tmp_path / "mixed")
    done = run_command("generate", "library", *arguments, "--scheduler", client.scheduler.address)
    assert done.returncode == 0
    assert contents(tmp_path / "mixed") == contents(
        polysim.write("library", tmp_path / "here", 200, 1).path
    )


def test_a_cluster_keeps_loops_and_their_kinds(cluster, tmp_path):
    loops = polysim.Recipe.load("tetra_peg").scaled(0.02).replace({"reactions.loop.bond": "loop"})
    far = polysim.write(loops, tmp_path / "far", 500, 1, client=cluster[0])
    assert set(far[:].edge_kind) == {0, 1} and far[:].is_gel.any()
    assert contents(far.path) == contents(polysim.write(loops, tmp_path / "near", 500, 1).path)


def test_a_lost_scheduler_is_an_error_and_one_machine_finishes_the_set(cluster, tmp_path):
    client, (scheduler, *_) = cluster

    def kill_part_way(share):
        if share > 0.3:
            scheduler.kill()

    with pytest.raises(polysim.DatasetError, match="the same command carries on"):
        polysim.write(
            "living",
            tmp_path / "set",
            400_000,
            1,
            client=client.scheduler.address,
            progress=kill_part_way,
        )
    assert 0 < polysim.write("living", tmp_path / "set", 400_000).newly_written < 400_000


@pytest.mark.parametrize("answers", [False, True])
def test_an_unreachable_scheduler_fails_and_leaves_no_folder(answers, tmp_path):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if answers:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        done = run_command(
            "generate", "living", "--graphs", 10, "--out", tmp_path / "set", "--scheduler", address
        )
    assert done.returncode == 1
    assert f"cannot reach a Dask scheduler at {address}" in done.stderr
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize(("victim", "cause"), [(0, "scheduler is gone"), (1, "workers die")])
def test_a_death_while_a_task_is_awaited_is_a_clear_error(victim, cause, tmp_path):
    slow = polysim.Recipe.load("free_radical").replace({"stop.conversion": 0.5})
    with running(tmp_path, workers=1) as (client, processes):
        threading.Timer(2, processes[victim].kill).start()
        with pytest.raises(polysim.DatasetError, match=f"{cause}.* the same command carries on"):
            polysim.write(slow, tmp_path / "set", 10**7, 1, client=client.scheduler.address)


def test_only_the_workers_need_polysim(tmp_path):
    with (
        running(tmp_path, 1, ["scheduler", "worker"]) as (client, _),
        pytest.raises(polysim.DatasetError, match="a worker cannot import polysim"),
    ):
        polysim.write("living", tmp_path / "set", 100, 1, client=client)


def test_a_worker_keeps_to_its_memory_limit(tmp_path):
    giant = polysim.templates.step_growth("*OCCC(*)=O", molecules=10**8)
    with running(tmp_path, 1, ["scheduler"], "800MB") as (client, (_, worker)):
        with pytest.raises(polysim.SimulationError, match="memory"):
            polysim.write(giant, tmp_path / "big", 10**7, 1, client=client)
        small = polysim.write(polysim.templates.living(STYRENE), tmp_path / "set", 9, client=client)
        assert worker.poll() is None and len(small) == 9

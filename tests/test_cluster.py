"""A real scheduler and worker processes, on loopback."""

import socket
import subprocess
import sys

import pytest
from distributed import Client

import polysim
from helpers import contents, run_command


@pytest.fixture
def cluster(tmp_path):
    def dask(*arguments):
        options = ["--host", "127.0.0.1", "--scheduler-file", tmp_path / "scheduler.json"]
        options += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *options]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)

    processes = [dask("scheduler", "--port", "0")]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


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

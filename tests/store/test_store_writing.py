import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

import kills
import polysim
from helpers import COMMAND, assert_same_graphs, contents, joined, run_command
from polysim import DatasetError, Recipe, write


def edit_manifest(folder, change):
    data = json.loads((folder / "manifest.json").read_text())
    change(data)
    (folder / "manifest.json").write_text(json.dumps(data))


def interrupt_at(share):
    def report(done):
        if done > share:
            raise KeyboardInterrupt

    return report


def test_a_data_set_holds_what_generate_gives_at_any_thread_count(living_set, tmp_path):
    assert len(living_set.manifest.shards) > 2
    assert_same_graphs(living_set[:], joined(polysim.generate("living", 70_050, 1)))
    for threads in (1, 5):
        again = write("living", tmp_path / str(threads), 70_050, 1, threads)
        assert contents(again.path) == contents(living_set.path)


def test_unreacted_monomer_is_stored_in_proportion(tmp_path):
    averages = write("polyester", tmp_path, 20_400, seed=1).summary().with_unreacted
    assert averages.mn == pytest.approx(979, rel=0.005)


@pytest.mark.parametrize(("name", "graphs"), [("living", 70_050), ("library", 400)])
def test_an_interrupted_set_cannot_be_opened_and_carries_on_without_the_seed(
    name, graphs, tmp_path
):
    with pytest.raises(KeyboardInterrupt):
        write(name, tmp_path / "a", graphs, 1, progress=interrupt_at(0.6))
    with pytest.raises(DatasetError, match=r"is unfinished, with [1-9]"):
        polysim.open(tmp_path / "a")
    assert 0 < write(name, tmp_path / "a", graphs).newly_written < graphs
    assert contents(tmp_path / "a") == contents(write(name, tmp_path / "b", graphs, 1).path)
    assert write(name, tmp_path / "a", graphs).newly_written == 0


def test_kills_at_random_moments(tmp_path):
    assert kills.kill_and_resume(tmp_path, kills=6, graphs=200_000).data_sets >= 1


def test_a_disk_that_takes_no_more(living_set, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    command = ("generate", "living", "--graphs", 70_050, "--seed", 1, "--out", tmp_path)
    failed = run_command(*command, preexec_fn=limit_files)
    assert failed.returncode == 1
    assert "the same command carries on" in failed.stderr
    assert not list(tmp_path.glob("*.tmp"))
    assert run_command(*command).returncode == 0
    assert contents(tmp_path) == contents(living_set.path)


@pytest.mark.parametrize("good_flushes", range(4))
def test_a_full_disk_at_any_flush(good_flushes, living_set, tmp_path, monkeypatch):
    left = iter(range(good_flushes))

    def fsync(file):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises((OSError, DatasetError), match="No space"):
        patch.setattr(os, "fsync", fsync)
        write("living", tmp_path, 70_050, 1)
    assert contents(write("living", tmp_path, 70_050, 1).path) == contents(living_set.path)


def test_a_second_writer_is_refused_and_ctrl_c_leaves_the_folder_tidy(tmp_path):
    command = [*COMMAND, "generate", "living", "--graphs", "1e9", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        try:
            while first.poll() is None and not list(tmp_path.glob("*.arrow")):
                time.sleep(0.02)
            with pytest.raises(DatasetError, match="another process is writing"):
                write("living", tmp_path, 10**9)
            first.send_signal(signal.SIGINT)
            assert "Traceback" not in first.communicate(timeout=20)[1]
        finally:
            first.kill()
    assert first.returncode == 130
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize(
    ("change", "graphs", "seed", "message"),
    [
        ({"reactions.0.rate": 2}, 70_050, 1, "another recipe"),
        ({}, 70_050, 2, "another seed, 1"),
        ({}, 10, None, "another number of graphs, 70,050"),
    ],
)
def test_another_job_is_refused(change, graphs, seed, message, living_set, living_copy):
    with pytest.raises(DatasetError, match=message):
        write(Recipe.load("living").replace(change), living_copy, graphs, seed)
    assert contents(living_copy) == contents(living_set.path)


@pytest.mark.parametrize("name", ["thesis.docx", ".git", "manifest.json", "shard-000000.arrow"])
def test_a_folder_that_holds_something_else_is_left_untouched(name, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(DatasetError, match=name):
        write("living", tmp_path, 10)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("number", [0, 1, -1])
@pytest.mark.parametrize(
    ("damage", "word"),
    [
        (os.remove, "missing"),
        (lambda path: os.truncate(path, 100), "truncated"),
        (flip_a_byte, "altered"),
    ],
)
def test_a_damaged_shard_is_named_never_read_and_repaired(
    damage, word, number, living_set, living_copy
):
    dataset = polysim.open(living_copy)
    assert len(dataset.mass) == 70_050
    shard = dataset.manifest.shards[number]
    damage(living_copy / shard.file)
    for use in (lambda: dataset.mass, lambda: dataset[:], dataset.verify):
        with pytest.raises(DatasetError, match=f"{shard.file}: is {word}"):
            use()
    # The same recipe under another name still repairs it.
    renamed = Recipe.from_dict(Recipe.load("living").to_dict(), "moved")
    assert write(renamed, living_copy, 70_050).newly_written == shard.graphs
    assert contents(living_copy) == contents(living_set.path)


def test_an_engine_that_draws_differently_does_not_repair(living_copy):
    edit_manifest(living_copy, lambda data: data.update(stream_version=0))
    assert write("living", living_copy, 70_050).newly_written == 0
    (living_copy / "shard-000001.arrow").unlink()
    with pytest.raises(DatasetError, match="was begun by polysim"):
        write("living", living_copy, 70_050)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(format_version=4, new_key=1), "version 4.*upgrade polysim"),
        (lambda data: data["shards"][0].update(file="../shard-000000.arrow"), r"shards\.0\.file"),
        (lambda data: data["shards"][0].update(file="/shard-000000.arrow"), r"shards\.0\.file"),
        (lambda data: data["shards"].pop(), "its shards hold"),
        (lambda data: data["shards"][1]["blocks"].reverse(), "does not match the manifest"),
        (lambda data: data["species"][0].update(mass=1), "does not match the manifest"),
    ],
)
def test_a_wrong_manifest_is_refused(change, message, living_copy):
    edit_manifest(living_copy, change)
    with pytest.raises(DatasetError, match=message):
        polysim.open(living_copy).summary()


def test_a_link_out_of_the_folder_is_not_followed(living_copy, tmp_path):
    shard = living_copy / "shard-000000.arrow"
    shard.symlink_to(shutil.move(shard, tmp_path / "elsewhere"))
    with pytest.raises(DatasetError, match="outside the data set's folder"):
        polysim.open(living_copy)[0]

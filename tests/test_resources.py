"""A container's limits, on made-up control groups."""

import pytest

from polysim import resources

VERSION_2 = {
    "proc/self/cgroup": "0::/job/step",
    "sys/fs/cgroup/job/step/cpu.max": "max 100000",
    "sys/fs/cgroup/job/step/memory.max": "max",
    "sys/fs/cgroup/job/cpu.max": "250000 100000",
    "sys/fs/cgroup/job/memory.max": "1000000",
    "sys/fs/cgroup/job/memory.current": "950000",
    "sys/fs/cgroup/job/memory.stat": "anon 900000\nactive_file 20000\ninactive_file 30000",
}
# In a container, the group's own folder is mounted as the root.
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "950000",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50000",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_container_has_its_own_cores_and_what_is_left_of_its_memory(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(resources, "_SYSTEM", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert resources.thread_count(None) == 3
    assert resources.memory_limit() == 0.8 * 100_000

"""A container's limits, simulated by the files in which Linux states them."""

import os
from types import SimpleNamespace

import pytest

from firth.runtime import limits
from firth.runtime.parallel import thread_count
from firth.runtime.workspace import Workspace

GB = 10**9
VERSION_2 = {
    "cpu.max": "150000 100000",
    "memory.max": 3 * GB,
    "memory.high": "max",
    "memory.current": 2 * GB,
    "memory.stat": f"anon {GB}\nactive_file {GB // 2}\ninactive_file {GB // 2}",
}
VERSION_1 = {
    "cpu/cpu.cfs_quota_us": 150000,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 3 * GB,
    "memory/memory.usage_in_bytes": 2 * GB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
}
UNLIMITED = {
    "cpu.max": "max 100000",
    "memory.max": "max",
    "cpu/cpu.cfs_quota_us": -1,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 2**63 - 4096,
}
IN_A_SLICE = {f"jobs/{name}": text for name, text in VERSION_2.items()}


@pytest.mark.parametrize(
    ("membership", "files", "threads", "memory"),
    [
        ("0::/", VERSION_2, 2, GB),
        ("0::/jobs/ours", IN_A_SLICE | {"jobs/ours/memory.max": "max"}, 2, GB),
        ("4:memory:/docker/1\n2:cpu,cpuacct:/docker/1", VERSION_1, 2, GB),
        ("4:memory:/\n2:cpu:/\n0::/", UNLIMITED, 64, 50 * GB),
        (None, {}, 64, 50 * GB),
    ],
)
def test_defaults_follow_the_limits(tmp_path, monkeypatch, membership, files, threads, memory):
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    assert (thread_count(None), Workspace.of().allowance.size) == (threads, memory)
    assert (thread_count(7), Workspace.of("9GB").allowance.size) == (7, 9 * GB)

import pytest

from sycl_bench.runtime import cpus

GPU = "0000:03:00.0"
HYBRID = {"devices/cpu_core/cpus": "0-7"}
"""Four performance cores with two threads each. The other CPUs are efficiency cores."""


@pytest.mark.parametrize(
    ("files", "allowed", "expected"),
    [
        ({}, range(16), [15, 14, 13, 12]),
        (HYBRID, range(16), [7, 5, 3, 1]),
        (HYBRID | {f"bus/pci/devices/{GPU}/local_cpulist": "0-2,8-11"}, range(16), [2, 1]),
        (HYBRID | {f"bus/pci/devices/{GPU}/local_cpulist": "8-15"}, range(16), [7, 5, 3, 1]),
        (HYBRID, [9, 10], [10, 9]),
    ],
)
def test_performance_cores_near_the_device_come_first(
    tmp_path, monkeypatch, files, allowed, expected
):
    siblings = {
        f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": (
            f"{cpu & ~1}-{cpu | 1}" if cpu < 8 else str(cpu)
        )
        for cpu in range(16)
    }
    for name, text in (siblings | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cpus, "SYSFS", tmp_path)
    monkeypatch.setattr(cpus, "allowed", lambda: list(allowed))
    assert cpus.for_measuring(GPU) == expected

"""Asking for the processor's facts and the commit would be half of a run of suite.py."""


def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    return {}


def pytest_benchmark_generate_commit_info() -> dict[str, str]:
    return {}

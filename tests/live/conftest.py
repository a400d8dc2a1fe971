import pytest

from tests.repositories import REPORT, Project


@pytest.fixture
def make(tmp_path):
    """Makes a repository whose `bench.sh` reports the file `cost`, with a cache of its own."""

    def project(files=None):
        files = {"cost": "100", "bench.sh": REPORT % "cat cost", **(files or {})}
        return Project(tmp_path / "my project", files, {"SYCL_BENCH_CACHE": str(tmp_path / "c")})

    return project

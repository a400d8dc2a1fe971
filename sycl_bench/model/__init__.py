"""The records that every layer shares."""

from sycl_bench.model.run import *  # noqa: F403

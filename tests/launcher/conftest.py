import os
from unittest import mock

import pytest

import sycl_bench


@pytest.fixture(scope="module")
def dpctl():
    # Later tests must find the driver as a user does, with no variable set.
    with mock.patch.dict(os.environ):
        sycl_bench.enable_cpu_device()
        import dpctl.memory

        yield dpctl


@pytest.fixture(scope="module")
def dpnp(dpctl):
    return pytest.importorskip("dpnp")


@pytest.fixture
def queue(dpctl):
    return dpctl.SyclQueue("opencl:cpu", property="in_order")


@pytest.fixture(params=["in_order", 0], ids=["in order", "out of order"])
def any_queue(request, dpctl):
    return dpctl.SyclQueue("opencl:cpu", property=request.param)

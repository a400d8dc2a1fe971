import pytest

from sycl_bench.profiler.origins import readable, unwrapped

ITEM = "sycl::_V1::item<1, true>"
REDUCTION = "sycl::_V1::detail::reduction"
ONEAPI = "sycl::_V1::ext::oneapi::experimental"
IN_GROUP = "{lambda(sycl::_V1::handler&)#2}::operator()(sycl::_V1::handler&) const"


@pytest.mark.parametrize(
    ("demangled", "name"),
    [
        ("main::Zero", "Zero"),
        (f"solve(int)::{IN_GROUP}::Step<float, 2>", "Step<float, 2>"),
        (f"Grid<double>::step()::{IN_GROUP}::{{lambda({ITEM})#1}}", "Grid<double>::step::lambda"),
        ("sycl::_V1::detail::__pf_kernel_wrapper<main::Zero>", "Zero"),
        (f"sycl::_V1::detail::RoundedRangeKernel<{ITEM}, 1, blas::Axpy<int> >", "blas::Axpy<int>"),
        (f"{REDUCTION}::InitMemKrn<{REDUCTION}::MainKrn<main::Sum, (strategy)4> >", "Sum"),
        ("Op::operator()<float>(float*)::{lambda(int)#1}", "Op::operator()<float>::lambda"),
        ("map<&(add(float, float))>(int)::{lambda(int)#1}", "map<add>::lambda"),
        ("blas::__sycl_kernel_axpy(float*, float)", "blas::axpy"),
        (f"{ONEAPI}::detail::NdRangeFreeFunctionKernelWrapper<&(axpy(float*)), 1, 1>", "axpy"),
        ("(anonymous namespace)::Blur<(Edge)1>", "Blur<1>"),
    ],
)
def test_a_kernel_has_the_name_that_its_author_wrote(demangled, name):
    assert readable(unwrapped(f"typeinfo name for {demangled}")) == name

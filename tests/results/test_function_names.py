import random

import pytest

from sycl_bench.results.function_names import short_name

EVENT = "std::shared_ptr<sycl::_V1::detail::event_impl>"
NAMES = {
    "sycl::_V1::handler::finalize()": "handler::finalize",
    "pthread_mutex_lock@@GLIBC_2.2.5": "pthread_mutex_lock",
    "operator new(unsigned long)": "operator new",
    "operator delete[](void*)": "operator delete[]",
    "(anonymous namespace)::f(int) [clone .isra.0]'2": "f",
    "a::name[abi:cxx11]() const &": "a::name",
    "std::pair<int, bool> a::b<int>::find<x::y>(int, char const*) const": "a::b::find",
    "bool a::operator< <int>(a const&)": "a::operator<",
    "std::ostream& a::operator<<(std::ostream&, int)": "a::operator<<",
    "a::operator bool() const": "a::operator bool",
    "a::operator()(int)": "a::operator()",
    "a<int>::operator->() const": "a::operator->",
    "a::f(int) const::{lambda(b<int>&)#1}::operator()(b<int>&) const": "a::f::lambda",
    "a::f()::$_0::operator()() const": "a::f::lambda",
    "std::_Function_handler<void (int), a::f<int>(int)::{lambda(int)#2}>::_M_invoke(int&&)": (
        "a::f::lambda"
    ),
    f"std::vector<{EVENT}, std::allocator<{EVENT} > >::~vector()": (
        "std::vector<shared_ptr<event_impl>>::~vector"
    ),
    "void std::vector<unsigned int, std::allocator<unsigned int> >::_M_insert<int&>(int&)": (
        "std::vector<unsigned int>::_M_insert"
    ),
    # As an older result file has it, cut short.
    "void handler::wrap_kernel<": "handler::wrap_kernel",
}


@pytest.mark.parametrize(("symbol", "name"), NAMES.items())
def test_a_name_keeps_whole_words_and_loses_its_types(symbol, name):
    assert short_name(symbol) == name
    assert short_name(name) == name


def test_any_text_has_a_name():
    rng = random.Random(1)
    pieces = [*"<>(){},: a", "std::", "operator", "std::_Function_handler<", "$_0"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 30))) for _ in range(2000)]
    assert all(map(short_name, [*texts, "std::_Function_handler<" * 5000]))

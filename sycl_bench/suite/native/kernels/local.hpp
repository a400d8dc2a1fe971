// A kernel with local memory, which runs another kernel if it reads back what it wrote there.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>

class LocalKernel;

template <class Then>
struct ThroughLocal {
  Then then;
  sycl::local_accessor<std::uint8_t, 1> scratch;

  void operator()(sycl::nd_item<1> item) const {
    volatile std::uint8_t &last = scratch[scratch.size() - 1];
    last = 1;
    if (last == 1)
      then(item);
  }
};

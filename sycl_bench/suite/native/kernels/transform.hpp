// The pipeline's kernel: steps of a linear congruential generator on each element, in place.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>

struct Transform {
  std::uint32_t *data;
  std::uint32_t steps;

  void operator()(sycl::nd_item<1> item) const {
    std::uint32_t value = data[item.get_global_id(0)];
    for (std::uint32_t step = 0; step < steps; ++step)
      value = value * 1664525u + 1013904223u;
    data[item.get_global_id(0)] = value;
  }
};

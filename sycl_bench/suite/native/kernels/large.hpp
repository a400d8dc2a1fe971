// A kernel with one argument of BYTES bytes, passed by value.
#pragma once

#include "count.hpp"

#ifndef BYTES
#define BYTES 1024
#endif

namespace sycl_bench {

struct LargeArgument {
  static constexpr std::uint32_t length = (BYTES - sizeof(Tally *)) / sizeof(std::uint32_t);

  Tally *tally;
  std::uint32_t countdown[length]; // from `length` to 1
};
static_assert(sizeof(LargeArgument) == BYTES);

// A launch counts only if both ends of the argument arrived. Reading all of it would make the
// kernel's duration depend on its size.
template <int Bytes>
struct CountLarge {
  LargeArgument argument;

  void operator()(sycl::nd_item<1>) const {
    if (argument.countdown[0] == LargeArgument::length)
      count_launch(argument.tally, argument.countdown[LargeArgument::length - 1]);
  }
};

} // namespace sycl_bench

// The kernels that only the case `api` launches.
#pragma once

#include "count.hpp"

class SumOverGroups;
class SumOverRange;

struct AddOne {
  template <class Item, class Sum>
  void operator()(Item, Sum &sum) const {
    sum += 1;
  }
};

// It could read specialization constants.
struct WithKernelHandler {
  sycl_bench::Tally *tally;

  void operator()(sycl::nd_item<1>, sycl::kernel_handler) const { sycl_bench::count_launch(tally); }
};

// Counts its launch if it reads back what it wrote to work-group memory.
struct ThroughGroupMemory {
  sycl_bench::Tally *tally;
  sycl::ext::oneapi::experimental::work_group_memory<std::uint32_t> memory;

  void operator()(sycl::nd_item<1>) const {
    memory = 1;
    sycl_bench::count_launch(tally, static_cast<std::uint32_t>(memory));
  }
};

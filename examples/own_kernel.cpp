#include <sycl_bench.hpp>

SYCL_BENCH_CASE(context) {
  sycl::queue queue = context.queue();
  const auto items = context.param<std::size_t>("items");
  auto *counts = sycl::malloc_shared<std::size_t>(items, queue);
  std::fill_n(counts, items, 0);
  if (!context.stubbed())
    context.check([=](std::size_t operations) { return counts[items - 1] == operations; });
  return [=]() mutable { return queue.parallel_for(items, [=](auto id) { ++counts[id]; }); };
}

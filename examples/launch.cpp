#include <sycl_bench.hpp>

SYCL_BENCH_CASE(context) {
  context.expect_launches(1);
  return [queue = context.queue(), kernel = context.kernel()] {
    sycl::ext::oneapi::experimental::nd_launch(queue, sycl::nd_range<1>{1, 1}, kernel);
  };
}

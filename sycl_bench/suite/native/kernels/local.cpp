// `make kernels` compiles this to spirv/local.spv.
#include "local.hpp"
#include "count.hpp"

void entry_points(sycl::handler &cgh, sycl_bench::Tally *tally) {
  const auto count = sycl_bench::count_kernel<sycl::nd_item<1>>(tally);
  cgh.parallel_for<LocalKernel>(sycl::nd_range<1>{1, 1},
                                ThroughLocal<decltype(count)>{count, {1, cgh}});
}

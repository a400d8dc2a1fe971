// `make kernels` compiles this to spirv/api.spv. Most of its kernels come from SYCL's headers.
#include "api.hpp"

void entry_points(sycl::handler &cgh, sycl_bench::Tally *tally, unsigned char *bytes) {
  const auto sum = [&] { return sycl::reduction(&tally->launches, std::plus<>()); };
  cgh.parallel_for<SumOverGroups>(sycl::nd_range<1>{1, 1}, sum(), AddOne{});
  cgh.parallel_for<SumOverRange>(sycl::range<1>{1}, sum(), AddOne{});
  cgh.parallel_for(sycl::nd_range<1>{1, 1}, ThroughGroupMemory{tally, {cgh}});
  cgh.parallel_for(sycl::nd_range<1>{1, 1}, WithKernelHandler{tally});
  cgh.ext_oneapi_memcpy2d(bytes, 1, bytes, 1, 1, 1);
  cgh.ext_oneapi_memset2d(bytes, 1, 0, 1, 1);
}

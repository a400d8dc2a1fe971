// `make kernels` compiles this to spirv/large_N.spv, once for each number of BYTES. They cannot
// share a file: a driver refuses all of it if one kernel is past the device's limit.
#include "large.hpp"

void entry_points(sycl::handler &cgh, sycl_bench::CountLarge<BYTES> kernel) {
  cgh.parallel_for(sycl::nd_range<1>{1, 1}, kernel);
}

// `make kernels` compiles this to spirv/transform.spv.
#include "transform.hpp"

void entry_points(sycl::handler &cgh, sycl::nd_range<1> range, Transform kernel) {
  cgh.parallel_for(range, kernel);
}

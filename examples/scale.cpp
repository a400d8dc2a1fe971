// A SYCL kernel for sycl_bench.Kernel. docs/launcher.md shows how to compile it.
#include <sycl/sycl.hpp>

namespace oneapi = sycl::ext::oneapi;

extern "C" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(
    (oneapi::experimental::nd_range_kernel<1>)) void scale(float *x, float factor) {
  x[oneapi::this_work_item::get_nd_item<1>().get_global_id(0)] *= factor;
}

// The kernel of cg.py: out = a + sign * scale * b. The scale stays in device memory.
#include <sycl/sycl.hpp>

#ifndef REAL
#define REAL double
#endif

class Axpy;

void axpy(sycl::queue &queue, sycl::nd_range<1> range, REAL *out, const REAL *a, REAL sign,
          const REAL *scale, const REAL *b) {
  queue.parallel_for<Axpy>(range, [out, a, sign, scale, b](sycl::nd_item<1> item) {
    const std::size_t index = item.get_global_id(0);
    out[index] = a[index] + sign * *scale * b[index];
  });
}

// `make kernels` compiles this to spirv/fill.spv. On some backends handler::fill launches a kernel
// from the runtime's own headers, which a SYCL compiler would have put into the program.
#include <sycl/sycl.hpp>

void entry_points(sycl::handler &cgh, unsigned char *memory, unsigned char value) {
  cgh.fill(memory, value, 1);
}

// A small SYCL program, for the gate on submissions.
#include <sycl/sycl.hpp>

class Scale;

static void step(sycl::queue &queue, float *data, [[maybe_unused]] sycl::buffer<int> &flags) {
  queue.submit([&](sycl::handler &h) {
    h.parallel_for<Scale>(sycl::nd_range<1>(64, 64),
                          [=](sycl::nd_item<1> item) { data[item.get_global_id(0)] *= 2; });
  });
}

int main() {
  sycl::queue queue(sycl::property::queue::in_order{});
  sycl::buffer<int> flags(1);
  float *data = sycl::malloc_device<float>(64, queue);
  queue.memset(data, 0, 64 * sizeof(float));
  for (int index = 0; index < 100; ++index)
    step(queue, data, flags);
  queue.wait();
  sycl::free(data, queue);
}

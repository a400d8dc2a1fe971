// The headline rows as a plain program, with no harness around them. For each character on
// standard input, 'd' for direct or 'h' for handler, it prints the seconds per submission.
// It takes a SPIR-V file, and with any further argument runs on the default device, not the CPU.
#include "../../sycl_bench/suite/native/counter.hpp"

#include <cstdio>
#include <fstream>

constexpr int batch = 25; // the default of the kernel case

template <class Submit>
double median_seconds(sycl::queue &queue, Submit submit) {
  double seconds[4]; // the first batch warms up
  for (double &each : seconds) {
    const auto begin = std::chrono::steady_clock::now();
    for (int index = 0; index < batch; ++index)
      submit();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count() / batch;
    queue.wait();
  }
  std::sort(seconds + 1, seconds + 4);
  return seconds[2];
}

int main(int count, char **arguments) {
  std::ifstream spirv(arguments[1], std::ios::binary);
  register_image({std::istreambuf_iterator<char>(spirv), {}}, {GROUP_NAME});
  const sycl::device device(count > 2 ? sycl::default_selector_v : sycl::cpu_selector_v);
  sycl::queue queue(device, sycl::property::queue::in_order{});
  Tally *tally = sycl::malloc_device<Tally>(1, queue);
  queue.memset(tally, 0, sizeof *tally).wait();
  const auto kernel = count_kernel<sycl::nd_item<1>>(tally);
  const sycl::nd_range<1> range{1, 1};

  const auto direct = [&] { oneapi::nd_launch(queue, range, kernel); };
  const auto handler = [&] {
    oneapi::submit(queue, [&](sycl::handler &cgh) { cgh.parallel_for(range, kernel); });
  };
  for (int route; (route = std::getchar()) != EOF; std::fflush(stdout))
    std::printf("%g\n",
                route == 'd' ? median_seconds(queue, direct) : median_seconds(queue, handler));
}

// Independent launches of a kernel whose one argument is a structure of BYTES bytes.
#include "../counter.hpp"
#include "../kernels/large.hpp"

#include <numeric>

struct LargeLayout {
  static constexpr unsigned count = 1;
  static constexpr Parameter at(int) { return value_at(0, BYTES); }
};
#define LARGE_NAME "_ZTSN10sycl_bench10CountLargeILi" EXPANDED(BYTES) "EEE"
DESCRIBE_KERNEL(CountLarge<BYTES>, LargeLayout, LARGE_NAME);

void sycl_bench_loop(const Options &options, Loop &loop) {
  const sycl::device device = side_queue().get_device();
  if (const auto limit = device.get_info<sycl::info::device::max_parameter_size>(); limit < BYTES)
    throw Fault("skipped",
                "the device takes at most " + std::to_string(limit) + " bytes of arguments");
  use_kernels("large_" EXPANDED(BYTES) ".spv", {LARGE_NAME});

  const Counter counter(options);
  LargeArgument argument{counter.tally(), {}};
  std::iota(std::rbegin(argument.countdown), std::rend(argument.countdown), 1);
  loop = counted_loop(options, counter, NdRangeLaunch<CountLarge<BYTES>>{{argument}, {1, 1}});
}

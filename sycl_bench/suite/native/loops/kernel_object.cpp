// A sycl::kernel with run-time arguments, as Triton and dpctl launch.
#include "../counter.hpp"

namespace {

// The arguments are the pointer, and then 1, 2, 3...
template <std::uint32_t... Index>
struct ObjectLaunch {
  sycl::kernel kernel;
  Tally *tally;
  sycl::nd_range<1> range{1, 1};

  void launch(sycl::queue &queue, std::size_t) const {
    oneapi::nd_launch(queue, range, kernel, tally, (Index + 1)...);
  }
  sycl::event submit(sycl::queue &, std::size_t) const {
    throw std::logic_error("no launch of a kernel object on a queue returns an event");
  }
  void record(sycl::handler &cgh, std::size_t) const {
    cgh.set_args(tally, (Index + 1)...);
    cgh.parallel_for(range, kernel);
  }
};

template <std::uint32_t... Index>
ObjectLaunch<Index...> object_launch(const Counter &counter,
                                     std::integer_sequence<std::uint32_t, Index...>) {
  return {counter.built(), counter.tally()};
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  const std::make_integer_sequence<std::uint32_t, ARGUMENTS - 1> integers;
  loop = counted_loop(options, counter, object_launch(counter, integers));
}

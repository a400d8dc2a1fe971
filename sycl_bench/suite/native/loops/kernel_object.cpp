// A sycl::kernel with run-time arguments, as Triton and dpctl launch.
#include "../counter.hpp"

static_assert(ARGUMENTS == 2);

namespace {

struct ObjectLaunch {
  sycl::kernel kernel;
  Tally *tally;
  sycl::nd_range<1> range{1, 1};

  void launch(sycl::queue &queue, std::size_t) const {
    oneapi::nd_launch(queue, range, kernel, tally, 1u);
  }
  sycl::event submit(sycl::queue &, std::size_t) const {
    throw std::logic_error("no launch of a kernel object on a queue returns an event");
  }
  void record(sycl::handler &cgh, std::size_t) const {
    cgh.set_args(tally, 1u);
    cgh.parallel_for(range, kernel);
  }
};

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  loop = counted_loop(options, counter, ObjectLaunch{counter.built(), counter.tally()});
}

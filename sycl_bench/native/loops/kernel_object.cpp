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
  // A SYCL compiler emits a kernel only where the source launches it.
  counter.launch().submit(side_queue(), 0).wait_and_throw();
  const sycl::kernel_id id = sycl::get_kernel_id<GroupKernel>();
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
      side_queue().get_context(), {side_queue().get_device()}, {id});
  loop = counted_loop(options, counter, ObjectLaunch{bundle.get_kernel(id), counter.tally()});
}

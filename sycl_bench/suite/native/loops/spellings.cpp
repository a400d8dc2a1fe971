// The other ways to spell a launch: a plain range, a single task and the khr free functions.
#define __DPCPP_ENABLE_UNFINISHED_KHR_EXTENSIONS
#include "../counter.hpp"

namespace {

struct RangeLaunch {
  RangeKernel kernel;
  sycl::range<1> range{1};

  void launch(sycl::queue &queue, std::size_t) const { oneapi::parallel_for(queue, range, kernel); }
  sycl::event submit(sycl::queue &queue, std::size_t) const {
    return queue.parallel_for(range, kernel);
  }
  void record(sycl::handler &cgh, std::size_t) const { cgh.parallel_for(range, kernel); }
};

struct TaskLaunch {
  TaskKernel kernel;

  void launch(sycl::queue &queue, std::size_t) const { oneapi::single_task(queue, kernel); }
  sycl::event submit(sycl::queue &queue, std::size_t) const { return queue.single_task(kernel); }
  void record(sycl::handler &cgh, std::size_t) const { cgh.single_task(kernel); }
};

struct KhrLaunch {
  GroupKernel kernel;
  sycl::range<1> one{1};

  void launch(sycl::queue &queue, std::size_t) const {
    sycl::khr::launch_grouped(queue, one, one, kernel);
  }
  sycl::event submit(sycl::queue &, std::size_t) const {
    throw std::logic_error("no khr launch on a queue returns an event");
  }
  void record(sycl::handler &cgh, std::size_t) const {
    sycl::khr::launch_grouped(cgh, one, one, kernel);
  }
};

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  const std::string &spelling = options.text("spelling");
  if (spelling == "range")
    loop =
        counted_loop(options, counter, RangeLaunch{count_kernel<sycl::item<1>>(counter.tally())});
  else if (spelling == "single_task")
    loop = counted_loop(options, counter, TaskLaunch{count_kernel<void>(counter.tally())});
  else
    loop = counted_loop(options, counter, KhrLaunch{counter.launch().kernel});
}

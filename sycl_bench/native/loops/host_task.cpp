// Host tasks alone, or kernels after a host task that has finished.
#include "../counter.hpp"

#include <atomic>

namespace {

template <bool Events>
Loop alone(const Options &options) {
  const auto ran = std::make_shared<std::atomic<std::size_t>>();
  return [=, queue = make_queue(options)](Batch &batch) mutable {
    *ran = 0;
    batch.time(batch.count, queue, [tally = ran.get()](sycl::queue &queue, std::size_t) {
      return submit_group<Events>(queue,
                                  [&](sycl::handler &cgh) { cgh.host_task([=] { ++*tally; }); });
    });
    if (*ran != batch.count)
      throw Fault("wrong-result",
                  std::to_string(*ran) + " of " + std::to_string(batch.count) + " host tasks ran");
  };
}

Loop kernels_after(const Options &options) {
  const Counter counter(options);
  return choose_route(options, counter.launch(), [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      // Waiting on the queue instead would also reset its record of the last command.
      queue.submit([](sycl::handler &cgh) { cgh.host_task([] {}); }).wait_and_throw();
      counter.expect(batch.count, [&] { batch.time(batch.count, queue, submit); });
    };
  });
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  if (options.text("work") == "kernels-after")
    loop = kernels_after(options);
  else
    loop = options.on("events") ? alone<true>(options) : alone<false>(options);
}

// Host tasks alone, or kernels after a host task that has finished.
#include "../counter.hpp"

#include <atomic>
#include <future>

namespace {

// Keeps the runtime's one thread for host tasks busy while it lives.
class Occupation {
public:
  explicit Occupation(const sycl::queue &beside)
      : queue(beside.get_context(), beside.get_device()) {
    std::promise<void> started;
    task = queue.submit([&](sycl::handler &cgh) {
      cgh.host_task([&started, released = release.get_future().share()] {
        started.set_value();
        released.wait();
      });
    });
    started.get_future().wait();
  }
  ~Occupation() {
    release.set_value();
    task.wait();
  }

private:
  sycl::queue queue;
  std::promise<void> release;
  sycl::event task;
};

template <bool Events>
Loop alone(const Options &options) {
  const auto ran = std::make_shared<std::atomic<std::size_t>>();
  return [=, queue = make_queue(options)](Batch &batch) mutable {
    *ran = 0;
    // The work of a submission depends on whether the task before it has finished. For a count to
    // repeat, no task may finish during the batch.
    std::optional<Occupation> occupation;
    if (batch.observed())
      occupation.emplace(queue);
    batch.start();
    batch.repeat(batch.count, queue, [tally = ran.get()](sycl::queue &queue, std::size_t) {
      return submit_group<Events>(queue,
                                  [&](sycl::handler &cgh) { cgh.host_task([=] { ++*tally; }); });
    });
    batch.submitted();
    occupation.reset();
    queue.wait_and_throw();
    batch.completed();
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
      // Its thread may still be tidying up, and then takes some work off the first launch.
      std::optional<Occupation> occupation;
      if (batch.observed())
        occupation.emplace(queue);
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

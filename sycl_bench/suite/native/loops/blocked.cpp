// Launches behind a host task that stays pending until all of them are submitted.
#include "../counter.hpp"

#include <cmath>
#include <future>

void sycl_bench_loop(const Options &given, Loop &loop) {
  // The host task is what sends these launches through the scheduler: they need no accessor.
  Options options = given;
  options.values.erase("scheduler_bypass");
  const Counter counter(options);
  const auto blocker = std::make_shared<sycl::event>();

  const auto use = [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      counter.expect(batch.count, [&] {
        // If a submission throws, destroying the promise releases the host task too.
        std::promise<void> started, release;
        *blocker = queue.submit([&](sycl::handler &cgh) {
          cgh.host_task([&started, released = release.get_future().share()] {
            started.set_value();
            released.wait();
          });
        });
        started.get_future().wait(); // waking its thread is no part of a submission
        const std::size_t half = batch.count / 2;
        batch.start();
        const std::int64_t begin = now_nanoseconds();
        batch.repeat(half, queue, submit);
        const std::int64_t middle = now_nanoseconds();
        batch.repeat(batch.count - half, queue, submit);
        const std::int64_t end = now_nanoseconds();
        batch.submitted();
        release.set_value();
        queue.wait_and_throw();
        batch.completed();
        // Total time grows as depth to this power: 1 is a constant cost, 2 a quadratic one.
        if (half != 0)
          batch.figure("growth_exponent", std::log(double(end - begin) / (middle - begin)) /
                                              std::log(double(batch.count) / half));
      });
    };
  };
  loop = options.on("in_order") ? choose_route(options, counter.launch(), use)
                                : choose_call<true>(options, After{counter.launch(), blocker}, use);
}

// The first queue and the first launch of a process, which includes compiling the kernel.
#include "../counter.hpp"

void sycl_bench_loop(const Options &options, Loop &loop) {
  const std::int64_t begin = now_nanoseconds();
  sycl::queue queue = make_queue(options);
  const double queue_seconds = (now_nanoseconds() - begin) * 1e-9;

  const double start_seconds = std::stod(options.text("start_seconds")); // from the worker

  const Counter counter(options);
  loop = choose_route(options, counter.launch(), [&](auto submit) -> Loop {
    return [=](Batch &batch) mutable {
      counter.expect(batch.count, [&] { batch.time(batch.count, queue, submit); });
      batch.figure("start_seconds", start_seconds);
      batch.figure("queue_seconds", queue_seconds);
    };
  });
}

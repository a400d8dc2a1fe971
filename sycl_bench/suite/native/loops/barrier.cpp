// Barriers on an idle queue.
#include "../counter.hpp"

namespace {

struct Barrier {
  void launch(sycl::queue &queue, std::size_t) const { oneapi::barrier(queue); }
  sycl::event submit(sycl::queue &queue, std::size_t) const {
    return queue.ext_oneapi_submit_barrier();
  }
  void record(sycl::handler &cgh, std::size_t) const { cgh.ext_oneapi_barrier(); }
};

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  loop = choose_route(options, Barrier{}, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      batch.time(batch.count, queue, submit);
      // A barrier leaves nothing to count. Off the clock, one more must hold a launch back until
      // the launch before it has run.
      counter.expect(2, [&] {
        counter.launch().submit(queue, 0);
        submit(queue, 0);
        counter.launch().submit(queue, 0).wait_and_throw();
      });
      queue.wait_and_throw();
    };
  });
}

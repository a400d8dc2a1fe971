// Kernels that wait on events: each on the one before it (chain), all on several (fan-in), or all
// on one from another queue (cross-queue).
#include "../counter.hpp"

namespace {

Loop chain(const Options &options, const Counter &counter) {
  const auto previous = std::make_shared<sycl::event>();
  return choose_call<true>(options, After{counter.launch(), previous}, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      counter.expect_over_turn(batch, 1 + batch.count, [&] {
        sycl::event &last = *previous;
        last = counter.launch().submit(queue, 0);
        batch.time(batch.count, queue, [&](sycl::queue &queue, std::size_t index) -> sycl::event & {
          return last = submit(queue, index);
        });
      });
    };
  });
}

Loop fan_in(const Options &options, const Counter &counter) {
  const auto producers = std::make_shared<std::vector<sycl::event>>(options.number("width"));
  return choose_call<true>(options, After{counter.launch(), producers}, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      counter.expect_over_turn(batch, producers->size() + batch.count, [&] {
        for (sycl::event &producer : *producers)
          producer = counter.launch().submit(queue, 0);
        batch.time(batch.count, queue, submit);
      });
    };
  });
}

// The other queue is waited on only through the dependency. On out-of-order queues the Level Zero
// v2 adapter locks it too, to ask whether it is recording a graph (intel/llvm#22333).
Loop cross_queue(const Options &options, const Counter &counter) {
  const auto producer = std::make_shared<sycl::event>();
  return choose_call<true>(options, After{counter.launch(), producer}, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options), other = make_queue(options)](Batch &batch) mutable {
      counter.expect_over_turn(batch, 1 + batch.count, [&] {
        *producer = counter.launch().submit(other, 0);
        batch.time(batch.count, queue, submit);
      });
    };
  });
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const std::string &name = options.text("case");
  const auto make = name == "chain" ? chain : name == "fan-in" ? fan_in : cross_queue;
  loop = make(options, Counter(options));
}

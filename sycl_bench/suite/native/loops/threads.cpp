// Several threads that submit a batch each, at once. The time is what one of them sees per
// submission, so it stays level where there is no contention.
#include "../counter.hpp"

#include <atomic>
#include <future>
#include <thread>

namespace {

template <class Submit>
void submit_together(Batch &batch, std::vector<sycl::queue> &queues, const Submit &submit) {
  std::atomic<std::size_t> ready = 1;
  std::atomic<bool> go = false;
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < queues.size(); ++index)
    others.push_back(std::async(std::launch::async, [&, index] {
      ++ready;
      while (!go)
        std::this_thread::yield();
      batch.repeat(batch.count, queues[index], submit);
    }));
  while (ready != queues.size())
    std::this_thread::yield();

  batch.start();
  go = true;
  batch.repeat(batch.count, queues[0], submit);
  for (auto &other : others)
    other.wait();
  batch.submitted();

  // Threads that each wait on an out-of-order queue deadlock in the CPU driver, so one waits.
  for (auto &other : others)
    other.get();
  for (sycl::queue &queue : queues)
    queue.wait_and_throw();
  batch.completed();
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  std::vector<sycl::queue> queues{make_queue(options)};
  while (queues.size() < options.number("threads"))
    queues.push_back(options.text("queues") == "each" ? make_queue(options) : queues[0]);
  loop = choose_route(options, counter.launch(), [&](auto submit) -> Loop {
    return [=](Batch &batch) mutable {
      counter.expect_over_turn(batch, queues.size() * batch.count,
                               [&] { submit_together(batch, queues, submit); });
    };
  });
}

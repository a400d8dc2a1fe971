// Several threads that submit a batch each, at once. The time is what one of them sees per
// submission, so it stays level where there is no contention. That says something only if they
// really ran at the same time, so `overlap_percent` tells how far they did.
#include "../counter.hpp"

#include <atomic>
#include <future>
#include <sched.h>
#include <thread>

namespace {

// When and where a thread submitted. Each has a cache line of its own.
struct alignas(64) Interval {
  std::int64_t begin, end;
  int cpu;
};

// The mean share of a thread's interval that it had in common with a thread on another CPU.
double overlap_percent(const std::vector<Interval> &intervals) {
  double sum = 0;
  for (const Interval &own : intervals) {
    std::int64_t longest = 0;
    for (const Interval &other : intervals)
      if (other.cpu != own.cpu)
        longest =
            std::max(longest, std::min(own.end, other.end) - std::max(own.begin, other.begin));
    sum += double(longest) / std::max<std::int64_t>(own.end - own.begin, 1);
  }
  return 100 * sum / intervals.size();
}

// A new thread often starts on its parent's CPU, and a batch ends before the kernel moves it.
void leave_cpu(int cpu, const cpu_set_t &allowed) {
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

template <class Submit>
void submit_together(Batch &batch, std::vector<sycl::queue> &queues, const Submit &submit) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int first_cpu = sched_getcpu();
  // A thread that yields may be away when the others start. Valgrind runs one at a time.
  const bool may_spin = std::size_t(CPU_COUNT(&allowed)) >= queues.size() && !batch.observed();
  const bool measures_overlap = queues.size() > 1 && !batch.observed();
  std::vector<Interval> intervals(queues.size());
  const auto submit_batch = [&](std::size_t index) {
    const std::int64_t begin = measures_overlap ? now_nanoseconds() : 0;
    batch.repeat(batch.count, queues[index], submit);
    if (measures_overlap)
      intervals[index] = {begin, now_nanoseconds(), sched_getcpu()};
  };

  std::atomic<std::size_t> ready = 1;
  std::atomic<bool> go = false;
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < queues.size(); ++index)
    others.push_back(std::async(std::launch::async, [&, index] {
      if (may_spin)
        leave_cpu(first_cpu, allowed);
      ++ready;
      while (!go)
        if (!may_spin)
          std::this_thread::yield();
      submit_batch(index);
    }));
  while (ready != queues.size())
    std::this_thread::yield();

  batch.start();
  go = true;
  submit_batch(0);
  for (auto &other : others)
    other.wait();
  batch.submitted();

  // Threads that each wait on an out-of-order queue deadlock in the CPU driver, so one waits.
  for (auto &other : others)
    other.get();
  for (sycl::queue &queue : queues)
    queue.wait_and_throw();
  batch.completed();
  if (measures_overlap)
    batch.figure("overlap_percent", overlap_percent(intervals));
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

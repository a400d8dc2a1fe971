// The counting kernel on the host: its description, and the check that every launch ran.
#pragma once

#include "../../native/image.hpp"
#include "../../native/routes.hpp"
#include "kernels/count.hpp"

#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)
#define COUNT_FILE "count_" EXPANDED(ARGUMENTS) ".spv"
#define GROUP_NAME "_ZTS5GroupILi" EXPANDED(ARGUMENTS) "EE"
#define RANGE_NAME "_ZTS5RangeILi" EXPANDED(ARGUMENTS) "EE"
#define TASK_NAME "_ZTS4TaskILi" EXPANDED(ARGUMENTS) "EE"

namespace sycl_bench {
using GroupKernel = decltype(count_kernel<sycl::nd_item<1>>(nullptr));
using RangeKernel = decltype(count_kernel<sycl::item<1>>(nullptr));
using TaskKernel = decltype(count_kernel<void>(nullptr));
using CountLayout = PointerThenIntegers<ARGUMENTS>;
} // namespace sycl_bench

DESCRIBE_KERNEL(sycl_bench::GroupKernel, sycl_bench::CountLayout, GROUP_NAME);
DESCRIBE_KERNEL(sycl_bench::RangeKernel, sycl_bench::CountLayout, RANGE_NAME);
DESCRIBE_KERNEL(sycl_bench::TaskKernel, sycl_bench::CountLayout, TASK_NAME);

namespace sycl_bench {

class Counter {
public:
  explicit Counter(const Options &options) {
    use_kernels(COUNT_FILE, {GROUP_NAME, RANGE_NAME, TASK_NAME});
    const std::size_t microseconds = options.has("duration") ? options.number("duration") : 0;
    const Tally initial{0, static_cast<std::uint32_t>(microseconds * steps_per_microsecond)};
    side_queue().memcpy(tally(), &initial, sizeof initial).wait_and_throw();
  }

  Tally *tally() const { return memory.get(); }
  NdRangeLaunch<GroupKernel> launch() const {
    return {count_kernel<sycl::nd_item<1>>(tally()), {1, 1}};
  }

  // The kernel as the runtime has built it.
  sycl::kernel built() const {
    // A SYCL compiler emits a kernel only where the source launches it. That launch must not
    // run: on runtime 2025.3 it would make another module's launches miss the kernel cache.
    if (volatile bool never = false; never)
      launch().submit(side_queue(), 0);
    const sycl::kernel_id id = sycl::get_kernel_id<GroupKernel>();
    const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
        side_queue().get_context(), {side_queue().get_device()}, {id});
    return bundle.get_kernel(id);
  }

  // Runs `work`, which must end with a wait, and fails unless it launched `expected` kernels.
  template <class Work>
  void expect(std::size_t expected, const Work &work) const {
    const std::uint32_t before = read();
    work();
    check(read() - before, expected);
  }

  // The same for each batch of a turn, but read only at its ends: a copy between two batches
  // makes the second some 2% slower than in a bare loop.
  template <class Work>
  void expect_over_turn(const Batch &batch, std::size_t expected, const Work &work) const {
    if (batch.starts_turn)
      *turn = {read(), 0};
    work();
    turn->expected += expected;
    if (batch.ends_turn)
      check(read() - turn->before, turn->expected);
  }

private:
  // A step takes about four cycles on a CPU. The work is fixed, never calibrated, so that it is
  // the same in every process; a duration is therefore nominal.
  static constexpr std::size_t steps_per_microsecond = 750;

  struct Turn {
    std::uint32_t before;
    std::size_t expected;
  };

  static void check(std::uint32_t ran, std::size_t expected) {
    if (ran != expected)
      throw Fault("wrong-result",
                  std::to_string(ran) + " of " + std::to_string(expected) + " launches ran");
  }

  std::uint32_t read() const {
    if (const auto swallowed = stubbed_launches())
      return *swallowed;
    Tally copy;
    side_queue().memcpy(&copy, tally(), sizeof copy).wait_and_throw();
    return copy.launches;
  }

  std::shared_ptr<Tally> memory = device_array<Tally>(1);
  std::shared_ptr<Turn> turn = std::make_shared<Turn>();
};

// The usual loop: a batch of independent launches and one wait.
template <class Command>
Loop counted_loop(const Options &options, const Counter &counter, const Command &command) {
  return choose_route(options, command, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      counter.expect_over_turn(batch, batch.count, [&] { batch.time(batch.count, queue, submit); });
    };
  });
}

} // namespace sycl_bench

#ifndef SYCL_BENCH_CASE // a user's loop keeps its names to itself
using namespace sycl_bench;
#endif

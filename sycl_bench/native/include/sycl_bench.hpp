// A benchmark loop of your own. docs/own-loops.md describes it.
//
//   SYCL_BENCH_CASE(context) {                      // set-up, off the clock
//     sycl::queue queue = context.queue();
//     return [queue]() mutable { queue.wait(); };   // one operation, repeated on the clock
//   }
//
// That macro and the public members of Context are the interface. All else that this file brings
// in is private, and changes between releases.
#pragma once

#define SYCL_BENCH_CASE(context)                                                                   \
  sycl_bench::Operation sycl_bench_set_up([[maybe_unused]] sycl_bench::Context &context)

#include "../../suite/native/counter.hpp"

#include <sstream>

namespace sycl_bench {

// It lasts for the set-up. An operation or a check copies what it needs.
class Context {
public:
  explicit Context(const Options &options) : options(options), measured(make_queue(options)) {}
  Context(const Context &) = delete;

  // Follows the in_order flag. It is waited for after each batch, which gives the completion time.
  sycl::queue queue() const { return measured; }

  // no_handler, scheduler_bypass, in_order or events.
  bool flag(const std::string &name) const {
    if (!options.on(name) && !options.off(name))
      refuse("it reads the flag " + name + ", which is not among the flags of its [loops] table");
    return options.on(name);
  }

  // This row's value of a param, as a number, a bool or a std::string.
  template <class T>
  T param(const std::string &name) const {
    if (!options.has(name))
      refuse("it reads the param " + name + ", which is not among the params of its [loops] table");
    const std::string &text = options.text(name);
    if constexpr (std::is_same_v<T, std::string>) {
      return text;
    } else if constexpr (std::is_same_v<T, bool>) {
      if (options.on(name) || options.off(name))
        return options.on(name);
    } else {
      std::istringstream stream(text);
      decltype(+T{}) wide{}; // or a stream would read a std::uint8_t as a character
      const bool wraps = std::is_unsigned_v<T> && text[0] == '-';
      if (!wraps && stream >> wide && stream.eof() && static_cast<T>(wide) == wide)
        return static_cast<T>(wide);
    }
    refuse("its param " + name + " is " + text + ", which does not fit the type that it reads");
  }

  // Whether the stub driver is in use, on which no kernel computes anything.
  bool stubbed() const { return options.on("stubbed"); }

  // A kernel that needs no SYCL compiler. Launch it on sycl::nd_range<1>{1, 1}.
  auto kernel() { return ready().launch().kernel; }

  // Fails the row unless each operation ran that kernel this many times.
  void expect_launches(std::size_t per_operation) {
    ready();
    launches = per_operation;
  }

  // Fails the row if `passes` returns false. It is called off the clock, on a drained queue, with
  // the number of operations since the set-up.
  void check(std::function<bool(std::size_t operations)> passes) {
    checks.push_back(std::move(passes));
  }

private:
  friend class Operation;

  [[noreturn]] static void refuse(const std::string &why) { throw Fault("unusable", why); }

  const Counter &ready() { return counter ? *counter : counter.emplace(Options{}); }

  const Options &options;
  sycl::queue measured;
  std::optional<Counter> counter;
  std::optional<std::size_t> launches;
  std::vector<std::function<bool(std::size_t)>> checks;
};

// Whatever the set-up returns. Its type is erased around a whole batch, so that the call itself is
// inlined as in a loop written by hand.
class Operation {
public:
  template <class Call, class = std::invoke_result_t<Call &>>
  Operation(Call call)
      : time([call = std::make_shared<Call>(std::move(call))](Batch &batch, sycl::queue &queue) {
          Call &once = *call;
          batch.time(batch.count, queue, [&](sycl::queue &, std::size_t) { return run(once); });
        }) {}

  Loop loop(const Context &context) const {
    context.queue().wait_and_throw(); // what the set-up submitted is no part of the first batch
    return [time = time, queue = context.measured, counter = context.counter,
            launches = context.launches, checks = context.checks, operations = std::size_t{0},
            is_empty = std::optional<bool>()](Batch &batch) mutable {
      if (launches)
        counter->expect_over_turn(batch, *launches * batch.count, [&] { time(batch, queue); });
      else
        time(batch, queue);
      operations += batch.count;
      if (!launches && !is_empty && batch.submit_nanoseconds < short_batch_nanoseconds) {
        Batch trial(trial_operations, {});
        time(trial, queue);
        operations += trial.count;
        is_empty = trial.submit_nanoseconds < trial.count * least_nanoseconds;
      }
      batch.figure("no_work", is_empty.value_or(false));
      if (!launches && checks.empty())
        batch.figure("unverified", 1);
      for (std::size_t index = 0; batch.ends_turn && index < checks.size(); ++index)
        if (!checks[index](operations))
          throw Fault("wrong-result", "its check " + std::to_string(index + 1) + " failed after " +
                                          std::to_string(operations) + " operations");
    };
  }

private:
  // A batch this short is mostly the clock. Many more operations then show whether one takes the
  // few cycles of a call, or whether the compiler has removed it.
  static constexpr std::int64_t short_batch_nanoseconds = 200;
  static constexpr std::size_t trial_operations = 10'000;
  static constexpr double least_nanoseconds = 0.6;

  // An event goes to the trace. Any other result is kept from the optimiser.
  template <class Call>
  static auto run(Call &call) {
    using Result = std::decay_t<decltype(call())>;
    if constexpr (std::is_void_v<Result> || std::is_same_v<Result, sycl::event>) {
      return call();
    } else {
      const auto &result = call();
      __asm__ volatile("" : : "r"(&result) : "memory");
    }
  }

  std::function<void(Batch &, sycl::queue &)> time;
};

} // namespace sycl_bench

// Outside the namespace, whose names would hide the user's. Hidden, so that a file without
// SYCL_BENCH_CASE does not link.
__attribute__((visibility("hidden"))) SYCL_BENCH_CASE(context);

// Weak, so that several files of one loop may include this header.
__attribute__((weak)) void sycl_bench_loop(const sycl_bench::Options &options,
                                           sycl_bench::Loop &loop) {
  sycl_bench::Context context(options);
  loop = sycl_bench_set_up(context).loop(context);
}

// Names that a user's code may well have for itself.
#undef ARGUMENTS
#undef COUNT_FILE
#undef EXPANDED
#undef EXPORT
#undef FILL_NAME
#undef GROUP_NAME
#undef QUOTED
#undef RANGE_NAME
#undef TASK_NAME

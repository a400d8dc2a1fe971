// From feature flags to the call that a user would write, chosen before any clock starts.
//
// A command spells one piece of work three ways:
//   void launch(queue, index)      the eventless call on the queue
//   event submit(queue, index)     the call on the queue that returns an event
//   void record(handler, index)    the same inside a command group
#pragma once

#include "core.hpp"

namespace sycl_bench {

template <bool Events, class Group>
auto submit_group(sycl::queue &queue, const Group &group) {
  if constexpr (Events)
    return queue.submit(group);
  else
    oneapi::submit(queue, group);
}

// `use` receives the chosen call, as submit(queue, index), and builds the loop around it.
template <bool Events, class Command, class Use>
Loop choose_call(const Options &options, const Command &command, const Use &use) {
  if (options.on("no_handler"))
    return use([command](sycl::queue &queue, std::size_t index) {
      if constexpr (Events)
        return command.submit(queue, index);
      else
        command.launch(queue, index);
    });
  if (!options.off("scheduler_bypass"))
    return use([command](sycl::queue &queue, std::size_t index) {
      return submit_group<Events>(queue, [&](sycl::handler &cgh) { command.record(cgh, index); });
    });
  // The runtime has no switch for the scheduler: only a dependency sends a command through it.
  const auto buffer = std::make_shared<sycl::buffer<int>>(1);
  return use([command, buffer](sycl::queue &queue, std::size_t index) {
    return submit_group<Events>(queue, [&](sycl::handler &cgh) {
      const sycl::accessor unused(*buffer, cgh, sycl::read_write);
      command.record(cgh, index);
    });
  });
}

template <class Command, class Use>
Loop choose_route(const Options &options, const Command &command, const Use &use) {
  return options.on("events") ? choose_call<true>(options, command, use)
                              : choose_call<false>(options, command, use);
}

template <class Kernel, int Dimensions = 1>
struct NdRangeLaunch {
  Kernel kernel;
  sycl::nd_range<Dimensions> range;

  void launch(sycl::queue &queue, std::size_t) const { oneapi::nd_launch(queue, range, kernel); }
  sycl::event submit(sycl::queue &queue, std::size_t) const {
    return queue.parallel_for(range, kernel);
  }
  void record(sycl::handler &cgh, std::size_t) const { cgh.parallel_for(range, kernel); }
};

// A launch that waits for an event or a vector of them, which its loop may replace. No eventless
// call on a queue takes dependencies, so this goes with choose_call<true>.
template <class Launch, class Dependencies>
struct After {
  Launch plain;
  std::shared_ptr<Dependencies> dependencies;

  sycl::event submit(sycl::queue &queue, std::size_t) const {
    return queue.parallel_for(plain.range, *dependencies, plain.kernel);
  }
  void record(sycl::handler &cgh, std::size_t index) const {
    cgh.depends_on(*dependencies);
    plain.record(cgh, index);
  }
};

template <class Launch, class Dependencies>
After(Launch, std::shared_ptr<Dependencies>) -> After<Launch, Dependencies>;

} // namespace sycl_bench

// Keeping launches' memory alive with neither a host task nor an event for each launch.
//
// Holding memory costs nothing while the program holds it too, so a solver's arrays simply stay in
// a table. Once the table's reference is the last, the memory waits for an event that covers its
// last launch. Launches on one piece of memory run in order, so that covers the earlier ones.
// The GIL guards all of it.
#pragma once

#include "arguments.hpp"

#include <deque>
#include <thread>

namespace sycl_bench {

class Lifetimes {
public:
  struct Held {
    Reference memory;
    sycl::queue queue; // of its last launch
    std::optional<sycl::event> event;
  };

  bool holds_all(const std::vector<UsedMemory> &used) {
    return std::all_of(used.begin(), used.end(),
                       [&](const UsedMemory &each) { return find(each) != nullptr; });
  }

  // The last launches on this memory, once several threads launch. Where dpctl keeps pending events
  // for each thread, nothing else would order them.
  Events launches_of_other_threads(const std::vector<UsedMemory> &used) {
    static const std::thread::id first_thread = std::this_thread::get_id();
    has_several_threads |= std::this_thread::get_id() != first_thread;
    Events events;
    const auto add_from = [&](const auto &all) {
      for (const Held &held : all)
        for (const UsedMemory &each : used)
          if (held.memory == each.memory && held.event)
            events.push_back(*held.event);
    };
    if (has_several_threads) {
      add_from(table);
      add_from(leaving);
    }
    return events;
  }

  // Takes the references out of `used`.
  void hold(std::vector<UsedMemory> &used, const sycl::queue &queue,
            const std::optional<sycl::event> &event) {
    for (UsedMemory &each : used) {
      if (Held *held = find(each)) {
        if (held->queue != queue)
          held->queue = queue;
        held->event = event;
      } else {
        table.push_back({std::move(each.memory), queue, event});
      }
    }
    used.clear();
  }

  // Lets go of what the program has dropped and the device has finished with. It never waits.
  void sweep() {
    for (auto held = table.begin(); held != table.end();) {
      if (held->memory->references > 1 && table.size() <= most_held) {
        ++held;
        continue;
      }
      if (!held->event)
        held->event = held->queue.ext_oneapi_submit_barrier();
      leaving.push_back(std::move(*held));
      held = table.erase(held);
    }
    while (!leaving.empty() && is_complete(*leaving.front().event)) {
      // Freeing may run Python code that launches, so it comes after the containers have changed.
      const Held finished = std::move(leaving.front());
      leaving.pop_front();
    }
  }

  // For a caller that is about to wait for `queue`.
  std::vector<Held> take(const sycl::queue &queue) {
    std::vector<Held> taken;
    const auto take_from = [&](auto &all) {
      const auto first = std::stable_partition(
          all.begin(), all.end(), [&](const Held &held) { return held.queue != queue; });
      std::move(first, all.end(), std::back_inserter(taken));
      all.erase(first, all.end());
    };
    take_from(table);
    take_from(leaving);
    return taken;
  }

private:
  Held *find(const UsedMemory &used) {
    for (Held &held : table)
      if (held.memory == used.memory)
        return &held;
    return nullptr;
  }

  static bool is_complete(const sycl::event &event) {
    return event.get_info<sycl::info::event::command_execution_status>() ==
           sycl::info::event_command_status::complete;
  }

  static constexpr std::size_t most_held = 64; // every launch reads the whole table
  bool has_several_threads = false;
  std::vector<Held> table;
  std::deque<Held> leaving;
};

} // namespace sycl_bench

// Fixed work of the kind that a runtime does for a submission: many short functions that branch,
// allocate, lock and count references.
//
// A stub's floor is a few dozen instructions, and does not slow down with the machine as the
// runtime does. This does, so saved runs on a stub are relative to it. Any change to it makes
// their ratios incomparable with those of earlier files.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sycl_bench {

class Reference {
public:
  // The median of three short batches, after one to warm up.
  double seconds_per_operation() {
    std::array<double, 4> seconds;
    for (double &each : seconds) {
      const auto begin = std::chrono::steady_clock::now();
      for (int index = 0; index < batch; ++index)
        operate(std::make_index_sequence<steps>{});
      each = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
    }
    std::sort(seconds.begin() + 1, seconds.end());
    return seconds[2] / batch;
  }

private:
  static constexpr int batch = 25;
  static constexpr std::size_t steps = 96, slots = 61;

  struct Record {
    std::array<std::size_t, 12> fields{};
    std::shared_ptr<int> owner;
  };

  template <std::size_t... Step>
  void operate(std::index_sequence<Step...>) {
    Record record;
    (step<Step>(record), ...);
    kept = record.fields[0];
  }

  // Each is a function of its own, so that the code is as large as a submission's.
  template <std::size_t Step>
  __attribute__((noinline)) void step(Record &record) {
    Record local;
    for (std::size_t index = 0; index < 4; ++index)
      if (const std::size_t value = table[(Step * 7 + index * 13) % slots]; value != Step + index)
        local.fields[(Step + index) % 12] = record.fields[(Step + 5 * index) % 12] + value;
    if constexpr (Step % 24 == 3) {
      const std::lock_guard lock(mutex);
      local.owner = owner;
    } else if constexpr (Step % 48 == 7) {
      const std::shared_lock lock(shared_mutex);
      local.fields[1] += cache.find(Step % 2)->second;
    } else if constexpr (Step % 32 == 11) {
      const auto made = std::make_unique<Record>(local);
      callback(*made);
    }
    callback(local);
    record.fields[Step % 12] = local.fields[Step % 12];
  }

  std::vector<std::size_t> table = std::vector<std::size_t>(slots, 1000);
  std::unordered_map<std::size_t, std::size_t> cache{{0, 1}, {1, 2}};
  std::shared_ptr<int> owner = std::make_shared<int>();
  std::function<void(Record &)> callback = [](Record &record) { record.fields[0] ^= 1; };
  std::mutex mutex;
  std::shared_mutex shared_mutex;
  volatile std::size_t kept = 0;
};

} // namespace sycl_bench

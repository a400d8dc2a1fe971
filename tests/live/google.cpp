// A Google Benchmark program for the gate on commands. PERCENT in its environment scales its work.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <vector>

static int percent() {
  const char *text = std::getenv("PERCENT");
  return text ? std::atoi(text) : 100;
}

static void hash(benchmark::State &state) {
  const int steps = 20 * percent();
  std::uint32_t value = 1;
  for (auto _ : state) {
    for (int step = 0; step < steps; ++step)
      value = (value ^ (value >> 7)) * 5;
    benchmark::DoNotOptimize(value);
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(hash);

static void fill_and_sum(benchmark::State &state) {
  const int size = 40 * percent();
  for (auto _ : state) {
    std::vector<int> numbers(size);
    std::iota(numbers.begin(), numbers.end(), 0);
    benchmark::DoNotOptimize(std::accumulate(numbers.begin(), numbers.end(), 0));
  }
}
BENCHMARK(fill_and_sum);

BENCHMARK_MAIN();

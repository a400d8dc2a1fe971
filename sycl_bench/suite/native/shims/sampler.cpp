// Samples the program counter of one thread while it submits. A thread that is preempted takes one
// sample however long it waits.
#include "../../../native/sampling.hpp"

#include <atomic>
#include <cstdlib>
#include <link.h>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

// A prime number of microseconds, so that it keeps in step with no loop and no other timer.
constexpr long period_nanoseconds = 29'000;
constexpr std::size_t most_samples = 1 << 16;

ElfW(Addr) addresses[most_samples];
std::atomic<std::size_t> taken;
std::atomic<bool> is_submitting;
timer_t timer;
std::string listing;

void take_sample(int, siginfo_t *, void *context) {
  if (is_submitting && taken < most_samples)
    addresses[taken++] = sampling::program_counter(context);
}

int list_samples_in(dl_phdr_info *library, std::size_t, void *) {
  for (int index = 0; index < library->dlpi_phnum; ++index) {
    const auto &segment = library->dlpi_phdr[index];
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
      continue;
    for (std::size_t sample = 0; sample < taken; ++sample) {
      const auto offset = addresses[sample] - library->dlpi_addr;
      if (offset - segment.p_vaddr < segment.p_memsz)
        listing += std::to_string(offset) + ' ' + library->dlpi_name + '\n';
    }
  }
  return 0;
}

} // namespace

// For the calling thread. False if the system refuses a timer.
EXPORT bool sycl_bench_start_sampling() {
  taken = 0;
  return sampling::create_timer(CLOCK_MONOTONIC, SIGPROF, take_sample, timer) &&
         sampling::set_timer(timer, 1 + std::rand() % period_nanoseconds, period_nanoseconds);
}

EXPORT void sycl_bench_observe(int submitting) {
  is_submitting = submitting;
}

// A line for each sample, as `Sampled.places` in suite/protocol.py has them.
EXPORT const char *sycl_bench_stop_sampling() {
  timer_delete(timer);
  listing.clear();
  dl_iterate_phdr(list_samples_in, nullptr);
  return listing.c_str();
}

// Samples the program counter of one thread while it submits. A timer's signal needs no privilege
// and no hardware counter, and a thread that is preempted takes one sample however long it waits.
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <link.h>
#include <string>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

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
    addresses[taken++] = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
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
  struct sigaction action = {};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGPROF;
  event._sigev_un._tid = syscall(SYS_gettid);
  const itimerspec times = {{0, period_nanoseconds}, {0, 1 + std::rand() % period_nanoseconds}};
  return !sigaction(SIGPROF, &action, nullptr) && !timer_create(CLOCK_MONOTONIC, &event, &timer) &&
         !timer_settime(timer, 0, &times, nullptr);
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

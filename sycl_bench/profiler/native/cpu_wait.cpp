// The time that a thread was ready to run and had no CPU, which is no cost of the call it was in.
//
// Reading the kernel's sum takes microseconds. So it is read only after a call that is long enough
// to hold such a wait, and before a call if the last reading is old.
//
// A call also sleeps on a lock whose holder has no CPU, which the kernel books to the holder. That
// thread is about as short of a CPU as this one. So where a call has nothing else to wait for, its
// sleep counts too, up to as much as this thread has lately waited for a CPU itself.
//
// A kernel behind a host task is built by a thread of the runtime. A call that sleeps meanwhile
// loses the same share of its time as that thread did.
#include "profile.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace profile {
namespace {

// Both are well below the shortest time slice of Linux, 0.7 ms, for which a busy thread takes over.
constexpr std::uint64_t long_call_nanoseconds = 100'000, stale_nanoseconds = 500'000;
// A thread that ran for all but this much of the time needs no new sum.
constexpr std::uint64_t least_pause_nanoseconds = 10'000;
// A few rounds of time slices. More would let a busy moment excuse a sleep long after it.
constexpr std::uint64_t most_credit_nanoseconds = 100'000'000;

struct Waited {
  std::uint64_t nanoseconds, booked, read_at, cpu_nanoseconds;
  std::uint64_t slept;  // between the last two readings
  std::uint64_t credit; // the sleep that may still count
  std::uint64_t sleep_counted;
  bool has_called, is_unknown;
};
__thread Waited waited __attribute__((tls_model("initial-exec")));

// Of the runtime's threads that built kernels: their waits in all, and the last one's share of its
// time awake.
std::atomic<std::uint64_t> builders_wait;
std::atomic<double> builders_waiting_share;

void start_afresh() {
  waited = {};
}

__attribute__((constructor)) void start() {
  pthread_atfork(nullptr, nullptr, start_afresh);
}

void read_kernels_sum() {
  const int programs_errno = errno;
  // Plain system calls, at which a thread cannot be cancelled.
  const int file = syscall(SYS_open, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  waited.is_unknown = file < 0 && errno == ENOENT;
  if (char text[80] = {}; file >= 0) {
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);
    if (const char *second_field = std::strchr(text, ' '))
      waited.nanoseconds = std::strtoul(second_field, nullptr, 10);
  }
  errno = programs_errno;
}

void read_cpu_wait() {
  const Waited last = waited;
  waited.read_at = now_nanoseconds();
  waited.cpu_nanoseconds = thread_cpu_nanoseconds();
  const std::uint64_t ran = waited.cpu_nanoseconds - last.cpu_nanoseconds;
  if (waited.read_at - last.read_at > ran + least_pause_nanoseconds && !waited.is_unknown)
    read_kernels_sum();
  const std::uint64_t added = waited.nanoseconds - last.nanoseconds;
  const std::uint64_t awake = added + ran;
  waited.slept = std::max(waited.read_at - last.read_at, awake) - awake;
  waited.credit = std::min(waited.credit + added, most_credit_nanoseconds);
}

// The main thread's wait before its first call, or after its last.
void book_outside_calls() {
  if (Header *log = is_main_thread() ? log_header() : nullptr)
    log->cpu_wait_at_ends += waited.nanoseconds - waited.booked;
  waited.booked = waited.nanoseconds;
}

__attribute__((destructor)) void finish() {
  if (waited.has_called) {
    read_cpu_wait();
    book_outside_calls();
  }
}

__attribute__((noinline)) std::uint64_t after_a_fresh_reading() {
  std::uint64_t now;
  int attempts = 3; // The thread may lose its CPU just after a reading.
  do
    read_cpu_wait();
  while ((now = now_nanoseconds()) - waited.read_at > stale_nanoseconds && --attempts);
  if (waited.has_called)
    return now;
  waited.has_called = true;
  const int programs_errno = errno;
  book_outside_calls();
  errno = programs_errno;
  return now_nanoseconds();
}

bool waits_only_for_locks(const Call &call) {
  if (call.submits())
    return !call.copy.bytes;
  return call.entry == Entry::allocate || call.entry == Entry::free;
}

} // namespace

bool is_main_thread() {
  return syscall(SYS_gettid) == getpid();
}

std::uint64_t cpu_wait_so_far() {
  read_cpu_wait();
  return waited.nanoseconds + waited.sleep_counted;
}

void see_build_outside_calls() {
  const Waited last = waited;
  read_cpu_wait();
  const std::uint64_t added = waited.nanoseconds - last.nanoseconds;
  builders_wait += added;
  builders_waiting_share = added / (added + waited.cpu_nanoseconds - last.cpu_nanoseconds + 1.0);
}

void begin_timing(Timing &timing) {
  timing.began = now_nanoseconds();
  if (timing.began - waited.read_at > stale_nanoseconds || !waited.has_called)
    timing.began = after_a_fresh_reading();
  timing.builders_wait_before = builders_wait.load(relaxed);
  timing.cpu_wait_before = waited.nanoseconds - waited.booked;
  waited.booked = waited.nanoseconds;
}

void end_timing(Timing &timing, const Call &call) {
  timing.ended = now_nanoseconds();
  if (timing.ended < timing.began + long_call_nanoseconds)
    return;
  read_cpu_wait();
  const std::uint64_t whole = timing.ended - timing.began;
  timing.cpu_wait_inside = std::min(waited.nanoseconds - waited.booked, whole);
  waited.booked += timing.cpu_wait_inside;
  const std::uint64_t slept = std::min(waited.slept, whole - timing.cpu_wait_inside);
  std::uint64_t counted = 0;
  if (call.seen & compiled) {
    counted = std::min<std::uint64_t>(slept * builders_waiting_share,
                                      builders_wait - timing.builders_wait_before);
  } else if (waits_only_for_locks(call)) {
    counted = std::min(slept, waited.credit);
    waited.credit -= counted;
  }
  timing.cpu_wait_inside += counted;
  waited.sleep_counted += counted;
}

} // namespace profile

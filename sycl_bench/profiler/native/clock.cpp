// The monotonic clock. Two calls of clock_gettime would be half of what watching adds to a
// submission, so the processor's counter is read instead wherever the kernel trusts it.
#include "profile.hpp"

#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <unistd.h>

namespace profile {
namespace {

constexpr std::uint64_t calibration_nanoseconds = 500'000;

struct Moment {
  std::uint64_t ticks, nanoseconds;
};

Moment origin;
std::atomic<double> nanoseconds_per_tick;

std::uint64_t system_nanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000ul + time.tv_nsec;
}

// The tightest of a few readings, since any one may be interrupted.
Moment read_both() {
  Moment best{};
  std::uint64_t tightest = ~0ul;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::uint64_t before = __builtin_ia32_rdtsc(), nanoseconds = system_nanoseconds();
    if (const std::uint64_t width = __builtin_ia32_rdtsc() - before; width < tightest) {
      tightest = width;
      best = {before + width / 2, nanoseconds};
    }
  }
  return best;
}

bool kernel_trusts_counter() {
  char name[8] = {};
  const int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                        O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  const bool trusts = read(file, name, sizeof name - 1) > 0 && std::strcmp(name, "tsc\n") == 0;
  close(file);
  return trusts;
}

} // namespace

void calibrate_clock() {
  static std::atomic<bool> begun;
  if (begun.exchange(true) || !kernel_trusts_counter())
    return;
  const Moment first = read_both();
  do
    origin = read_both();
  while (origin.nanoseconds - first.nanoseconds < calibration_nanoseconds);
  nanoseconds_per_tick =
      double(origin.nanoseconds - first.nanoseconds) / (origin.ticks - first.ticks);
}

std::uint64_t thread_cpu_nanoseconds() {
  return system_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

std::uint64_t now_nanoseconds() {
  const double scale = nanoseconds_per_tick.load(std::memory_order_acquire);
  if (scale == 0)
    return system_nanoseconds();
  const std::int64_t ticks = __builtin_ia32_rdtsc() - origin.ticks;
  return origin.nanoseconds + static_cast<std::int64_t>(ticks * scale);
}

} // namespace profile

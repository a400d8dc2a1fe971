// What a thread does outside its calls into SYCL. profiler/samples.py reads the file.
//
// The program must not notice. A timer on the thread's CPU time fires only while it runs, and so
// interrupts no sleep. SIGURG is ignored by default, and is used only if the program leaves it so.
// Linux checks that timer at its ticks. Beside rivals, a thread that often reads its CPU clock
// yields at those readings and may meet no tick, so that its time stays "not sampled".
//
// A gate that explains a slower row asks for a period instead. A thread is then sampled that often
// by the wall clock, also inside SYCL, from the program's start or from its first region.
#include "../../native/sampling.hpp"
#include "profile.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>

namespace profile {
namespace {

// The period doubles after so many samples, so that the file of a long run stays small.
constexpr long first_period_nanoseconds = 4'000'000, samples_at_one_period = 2'000;
constexpr std::size_t signal_stack_bytes = 64 << 10;

struct Sampler {
  timer_t timer;
  void *signal_stack; // since the program's may be small
  long samples;
  std::uint64_t cpu_nanoseconds;
  bool has_called, was_started;
};
__thread Sampler sampler __attribute__((tls_model("initial-exec")));

char path[1024 + 32];
pthread_once_t once = PTHREAD_ONCE_INIT;
pthread_key_t running;

// From the link `sample`, if it reads as in "100000 regions".
long gates_period_nanoseconds;
bool only_in_regions;

void append(const FixedText &text) {
  if (const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const auto written = write(file, text.bytes, text.size);
    close(file);
  }
}

// A sample stands for the thread's CPU time since its last one. The main thread's first, which
// has no address, stands for the program's start.
void write_sample(Word address) {
  const std::uint64_t before = sampler.cpu_nanoseconds;
  sampler.cpu_nanoseconds = thread_cpu_nanoseconds();
  if (gates_period_nanoseconds ? !address || (only_in_regions && !current_regions())
      : address                ? current_call != nullptr
                               : !is_main_thread())
    return;
  FixedText text;
  text.add("sample");
  text.add(now_nanoseconds());
  text.add(sampler.cpu_nanoseconds - before);
  text.add(address);
  text.add(current_regions());
  describe_running_python(text);
  append(text);
}

// The gate's period on average. A fixed one falls in step with a benchmark whose calls take about
// as long, and hits the same part of each. The program's own random numbers must be left alone.
long jittered_period() {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15; // Fibonacci hashing
  const long random = now_nanoseconds() * golden_ratio >> 32;
  return gates_period_nanoseconds / 2 + random % gates_period_nanoseconds;
}

void take_sample(int, siginfo_t *info, void *context) {
  if (info->si_code != SI_TIMER)
    return;
  const int programs_errno = errno;
  write_sample(sampling::program_counter(context));
  if (gates_period_nanoseconds) { // From now, so that this handler's time is in no sample.
    sampling::set_timer(sampler.timer, jittered_period(), 0);
  } else if (++sampler.samples % samples_at_one_period == 0) {
    const long period = first_period_nanoseconds << sampler.samples / samples_at_one_period;
    sampling::set_timer(sampler.timer, period, period);
  }
  errno = programs_errno;
}

void stop(void *) {
  timer_delete(sampler.timer);
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == sampler.signal_stack) {
    stack.ss_flags = SS_DISABLE;
    sigaltstack(&stack, nullptr);
  }
  std::free(sampler.signal_stack);
}

bool read_request() {
  char name[sizeof path], wanted[32] = {};
  std::snprintf(name, sizeof name, "%s/sample", log_folder());
  const bool is_wanted = readlink(name, wanted, sizeof wanted - 1) > 0;
  gates_period_nanoseconds = std::atol(wanted);
  only_in_regions = std::strstr(wanted, "regions");
  return is_wanted;
}

void create_file() {
  rlimit limit;
  char name[sizeof path];
  // Past a limit on the size of files, SIGXFSZ would kill the program.
  if (!read_request() || getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY ||
      pthread_key_create(&running, stop) != 0)
    return;
  std::snprintf(name, sizeof name, "%s/samples-%d-XXXXXX", log_folder(), getpid());
  if (const int file = mkostemp(name, O_CLOEXEC); file >= 0) {
    close(file);
    std::memcpy(path, name, sizeof path);
    list_libraries_for_samples();
  }
}

bool signal_is_free() {
  struct sigaction action;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return !sigismember(&blocked, SIGURG) && sigaction(SIGURG, nullptr, &action) == 0 &&
         (action.sa_handler == SIG_DFL || action.sa_sigaction == take_sample);
}

// A forked child has none of its parent's timers.
void start_afresh() {
  if (*path)
    pthread_setspecific(running, nullptr);
  *path = 0;
  once = PTHREAD_ONCE_INIT;
  sampler = {};
}

void start_timer() {
  pthread_once(&once, create_file);
  const clockid_t clock = gates_period_nanoseconds ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
  if (!*path || !signal_is_free() ||
      !sampling::create_timer(clock, SIGURG, take_sample, sampler.timer))
    return;
  pthread_setspecific(running, &sampler);
  if (stack_t stack; sigaltstack(nullptr, &stack) == 0 && stack.ss_flags & SS_DISABLE) {
    stack = {sampler.signal_stack = std::malloc(signal_stack_bytes), 0, signal_stack_bytes};
    if (!stack.ss_sp || sigaltstack(&stack, nullptr) != 0)
      return;
  }
  write_sample(0);
  if (gates_period_nanoseconds)
    sampling::set_timer(sampler.timer, gates_period_nanoseconds, 0);
  else
    sampling::set_timer(sampler.timer, first_period_nanoseconds, first_period_nanoseconds);
}

__attribute__((noinline)) void consider_thread(bool submits) {
  const int programs_errno = errno;
  sampler.has_called = true;
  sampler.was_started = submits || is_main_thread();
  if (sampler.was_started && log_header())
    start_timer();
  errno = programs_errno;
}

__attribute__((constructor)) void start() {
  pthread_atfork(nullptr, nullptr, start_afresh);
  if (!std::getenv("SYCL_BENCH_SAMPLED") || !log_header() || !read_request())
    return;
  find_python();
  if (!only_in_regions)
    consider_thread(true);
}

__attribute__((destructor)) void finish() {
  if (gates_period_nanoseconds)
    list_libraries_for_samples();
}

} // namespace

void sample_in_regions() {
  if (only_in_regions && !sampler.was_started)
    consider_thread(true);
}

void sample_this_thread(const Call &call) {
  if (!sampler.was_started && (call.submits() || !sampler.has_called))
    consider_thread(call.submits());
}

// A signal's handler cannot ask the loader which file holds an address.
void list_libraries_for_samples() {
  if (!*path)
    return;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *) -> int {
        char *file = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", nullptr);
        for (int index = 0; index < object->dlpi_phnum; ++index)
          if (const auto &part = object->dlpi_phdr[index];
              part.p_type == PT_LOAD && part.p_flags & PF_X) {
            FixedText text;
            text.add("code");
            text.add(object->dlpi_addr + part.p_vaddr);
            text.add(part.p_memsz);
            text.add(object->dlpi_addr);
            text.add(file ? file : object->dlpi_name);
            text.add("");
            text.add("");
            append(text);
          }
        std::free(file);
        return false;
      },
      nullptr);
}

} // namespace profile

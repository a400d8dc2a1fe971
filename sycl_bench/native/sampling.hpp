// Sampling one thread with a timer's signal, which needs no privilege and no hardware counter.
#pragma once

#include <csignal>
#include <cstdint>
#include <ctime>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

namespace sampling {

using Handler = void(int, siginfo_t *, void *context);

// A stopped timer that signals the calling thread. False if the system refuses one.
inline bool create_timer(clockid_t clock, int signal, Handler *handler, timer_t &timer) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = syscall(SYS_gettid);
  return !sigaction(signal, &action, nullptr) && !timer_create(clock, &event, &timer);
}

inline bool set_timer(timer_t timer, long first_nanoseconds, long period_nanoseconds) {
  constexpr long second = 1'000'000'000;
  const itimerspec times = {{period_nanoseconds / second, period_nanoseconds % second},
                            {first_nanoseconds / second, first_nanoseconds % second}};
  return !timer_settime(timer, 0, &times, nullptr);
}

inline std::uintptr_t program_counter(const void *context) {
  return static_cast<const ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
}

} // namespace sampling

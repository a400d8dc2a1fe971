// A fixed amount of extra work, which slows down and speeds up with the machine as real code does.
#pragma once

#include <cstdlib>

inline long setting(const char *name) {
  const char *text = std::getenv(name);
  return text ? std::atol(text) : 0;
}

inline void work(long steps) {
  for (long step = 0; step < steps; ++step)
    __asm__ volatile("" : "+r"(step));
}

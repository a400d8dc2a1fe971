// Uses everything whose address a shift must follow.
#include <cstdint>
#include <dlfcn.h>
#include <stdexcept>
#include <string>

extern "C" int neighbour();

namespace {

thread_local volatile int per_thread = 3;
alignas(64) volatile int zeroed[5000];
const std::string constructed = "four";

struct Shape {
  virtual int corners() const { return 0; }
};
struct Pentagon : Shape {
  int corners() const override { return 5; }
} pentagon;
Shape *volatile shape = &pentagon;

int six() {
  return 6;
}
int (*volatile table[])() = {six, neighbour};

[[gnu::noinline]] void fail() {
  throw std::runtime_error("seven..");
}

} // namespace

extern "C" {
static int (*choose())() {
  return six;
}
static int chosen() __attribute__((ifunc("choose")));

int sum() {
  int total = per_thread + zeroed[4999] + constructed.size() + shape->corners() + table[0]();
  try {
    fail();
  } catch (const std::exception &error) {
    total += std::string(error.what()).size();
  }
  return total + table[1]() + neighbour() + chosen() + std::uintptr_t(zeroed) % 64;
}
}

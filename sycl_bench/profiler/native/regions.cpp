// Named regions, which sycl_bench_region.hpp and sycl_bench.profile() open and close.
#include "profile.hpp"

namespace profile {
namespace {

struct Region {
  Region *outer;
  const char *names;
  std::uint64_t cpu_wait, began;
};

__thread Region *innermost __attribute__((tls_model("initial-exec")));
std::atomic<const char *> main_threads_names;

void make_innermost(Region *region) {
  innermost = region;
  if (is_main_thread())
    main_threads_names = region ? region->names : nullptr;
}

} // namespace

// A thread with no region of its own works for the main thread's.
const char *current_regions() {
  return innermost ? innermost->names : main_threads_names.load(std::memory_order_acquire);
}

extern "C" EXPORT void sycl_bench_region_begin(const char *name) {
  sample_in_regions();
  Text names;
  if (const char *outer = current_regions())
    names.append(outer, std::strlen(outer));
  names.append(name, std::strcspn(name, "\n"));
  names.add("\n");
  if (auto region = static_cast<Region *>(std::malloc(sizeof(Region)))) {
    *region = {innermost, names.is_whole ? interned(names.bytes) : nullptr, cpu_wait_so_far(),
               now_nanoseconds()};
    make_innermost(region);
  }
}

extern "C" EXPORT void sycl_bench_region_end() {
  if (Region *ended = innermost) {
    Call call{Entry::region, RETURN_SLOT, nullptr, nullptr, nullptr};
    count(call, {ended->began, now_nanoseconds(), cpu_wait_so_far() - ended->cpu_wait});
    make_innermost(ended->outer);
    std::free(ended);
  }
}

} // namespace profile

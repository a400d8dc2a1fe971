// Growth of resident memory over very many launches.
#include "../counter.hpp"

#include <fstream>
#include <malloc.h>
#include <unistd.h>

namespace {

constexpr std::size_t launches_per_wait = 100;
constexpr std::size_t warm_up_launches = 20000;

double resident_bytes() {
  malloc_trim(0); // or memory that was freed after compiling the kernel could hide a leak
  double total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  loop = choose_route(options, counter.launch(), [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      const auto launch = [&](Batch &clock) {
        counter.expect(clock.count, [&] {
          for (std::size_t done = 0; done < clock.count; done += launches_per_wait)
            clock.time(std::min(launches_per_wait, clock.count - done), queue, submit);
        });
      };
      Batch warm_up(std::min(warm_up_launches, batch.count), {});
      launch(warm_up);
      const double before = resident_bytes();
      launch(batch);
      batch.figure("growth_bytes", (resident_bytes() - before) / batch.count);
    };
  });
}

// Growth of resident memory over very many launches.
//
// A leak grows all through the run, but a driver may also enlarge a pool once. So the run is cut
// into stretches, and the growth is that of the median stretch. A pool that fills slowly can span
// most of a short run, so growth past the limit is confirmed: the run is repeated off the clock
// until the growth stops or is beyond doubt, and the last repeat is the one that is judged.
#include "../counter.hpp"

#include <fstream>
#include <malloc.h>
#include <unistd.h>

namespace {

constexpr std::size_t launches_per_wait = 100;
constexpr std::size_t warm_up_launches = 20000;
constexpr std::size_t stretches = 5;
// Either ends the repeats. Each is about ten times the largest step seen: Intel's GPU driver grows
// by 8.3 MB over some 100,000 out-of-order launches.
constexpr std::size_t confirming_launches = 1'000'000;
constexpr double confirming_bytes = 80e6;

double resident_bytes() {
  malloc_trim(0); // or memory that was freed after compiling the kernel could hide a leak
  double total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// For each launch.
struct Growth {
  double median_bytes, mean_bytes;
};

template <class Launch>
Growth growth_over(Batch &batch, const Launch &launch) {
  const double first_bytes = resident_bytes();
  double bytes = first_bytes, growth[stretches];
  for (std::size_t index = 0; index < stretches; ++index) {
    const std::size_t count = (batch.count + index) / stretches;
    launch(batch, count);
    const double before = std::exchange(bytes, resident_bytes());
    growth[index] = (bytes - before) / count;
  }
  std::sort(growth, growth + stretches);
  return {growth[stretches / 2], (bytes - first_bytes) / batch.count};
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  const double limit_bytes = options.number("leak_limit_bytes");
  loop = choose_route(options, counter.launch(), [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      const auto launch = [&](Batch &clock, std::size_t count) {
        counter.expect(count, [&] {
          for (std::size_t done = 0; done < count; done += launches_per_wait)
            clock.time(std::min(launches_per_wait, count - done), queue, submit);
        });
      };
      Batch warm_up(std::min(warm_up_launches, batch.count), {});
      launch(warm_up, warm_up.count);
      if (batch.observed() || batch.tracing()) { // a short batch, whose memory is not judged
        launch(batch, batch.count);
        return;
      }
      const double first_bytes = resident_bytes();
      Growth growth = growth_over(batch, launch);
      std::size_t launched = batch.count;
      for (bool suspect = growth.median_bytes > limit_bytes; suspect;) {
        Batch untimed(batch.count, {});
        growth = growth_over(untimed, launch);
        launched += batch.count;
        suspect = growth.mean_bytes > limit_bytes && launched < confirming_launches &&
                  resident_bytes() - first_bytes < confirming_bytes;
      }
      const double grown_bytes = resident_bytes() - first_bytes;
      batch.figure("growth_bytes", growth.median_bytes);
      batch.figure("one_off_bytes", std::max(0.0, grown_bytes - growth.median_bytes * launched));
    };
  });
}

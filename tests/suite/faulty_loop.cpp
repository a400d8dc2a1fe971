// A loop with the fault that the variable FAULT names.
#include <sycl_bench.hpp>

#include <unistd.h>

SYCL_BENCH_CASE(context) {
  const std::string fault = getenv("FAULT") ? getenv("FAULT") : "";
  if (fault == "removed")
    return [] {
      [[maybe_unused]] double unused = 1;
      for (int step = 0; step < 1000; ++step)
        unused = unused * 1.0001 + step;
    };
  if (fault == "cheap")
    return [] { return getenv(""); };
  if (fault == "daemon" && std::system("setsid sleep 60 & echo $! >> \"$PIDS\""))
    throw std::runtime_error("no daemon");

  context.expect_launches(1);
  return [queue = context.queue(), kernel = context.kernel(), stalls = fault == "stall",
          launches = 0L]() mutable {
    sycl::ext::oneapi::experimental::nd_launch(queue, sycl::nd_range<1>{1, 1}, kernel);
    if (stalls && ++launches % 40'000 == 0)
      usleep(400'000);
  };
}

// A user's loop that reads flags and params, for test_user_loops.py.
#include <sycl_bench.hpp>

// The header must leave such names to the user.
struct Options {
  unsigned launches;
  bool direct;
};

SYCL_BENCH_CASE(context) {
  const Options options{context.param<unsigned>("launches"), context.flag("no_handler")};
  const auto check = context.param<std::string>("check");
  const auto done = std::make_shared<std::size_t>(check == "wrong");
  if (check != "none")
    context.check([done](std::size_t operations) { return *done == operations; });
  return [=, queue = context.queue(), kernel = context.kernel()]() mutable {
    const sycl::nd_range<1> range{1, 1};
    for (unsigned index = 0; index < options.launches; ++index)
      if (options.direct)
        queue.parallel_for(range, kernel);
      else
        queue.submit([&](sycl::handler &cgh) { cgh.parallel_for(range, kernel); });
    return ++*done;
  };
}

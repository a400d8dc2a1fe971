// Launches of a user's own kernel. Its provider owns the arguments and checks the results.
#include "../../../launcher/native/user_kernel.hpp"

#include <sstream>

using namespace sycl_bench;

void sycl_bench_loop(const Options &options, Loop &loop) {
  const auto *source = reinterpret_cast<const KernelSource *>(options.number("source_address"));
  const auto *arguments = reinterpret_cast<const void *>(options.number("arguments_address"));
  std::istringstream words(options.text("sizes"));
  const std::vector<std::size_t> sizes{std::istream_iterator<std::size_t>(words), {}};

  const UserLaunch launch(describe(*source), arguments, sizes);
  loop = choose_route(options, launch, [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      batch.time(batch.count, queue, submit);
    };
  });
}

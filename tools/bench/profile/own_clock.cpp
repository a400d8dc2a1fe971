// Spends time in each part of the profile's budget, and prints what its own clock gives for each.
#include "../../../sycl_bench/suite/native/counter.hpp"

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>

static std::map<std::string, double> seconds;

template <class Work>
static void timed(const char *part, const Work &work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
  seconds[part] += spent.count();
}

int main(int, char **arguments) {
  std::ifstream spirv(arguments[1], std::ios::binary);
  register_image({std::istreambuf_iterator<char>(spirv), {}}, {GROUP_NAME});
  const sycl::nd_range<1> one{1, 1};
  std::optional<sycl::queue> made;
  timed("set_up", [&] { made.emplace(sycl::property::queue::in_order{}); });
  sycl::queue &queue = *made;
  Tally *tallies;
  timed("allocate", [&] { tallies = sycl::malloc_shared<Tally>(2, queue); });
  const auto quick = count_kernel<sycl::nd_item<1>>(new (tallies) Tally{});
  const auto slow = count_kernel<sycl::nd_item<1>>(new (tallies + 1) Tally{0, 300'000});
  timed("compile", [&] { oneapi::nd_launch(queue, one, quick); });

  for (int round = 0; round < 300; ++round) {
    timed("submit", [&] {
      for (int launch = 0; launch < 100; ++launch)
        oneapi::nd_launch(queue, one, quick);
    });
    timed("wait", [&] { queue.wait(); });

    int value = 0;
    std::optional<sycl::buffer<int>> buffer(std::in_place, &value, 1);
    const auto with_accessor = [&](sycl::handler &cgh) {
      const sycl::accessor access(*buffer, cgh, sycl::read_write);
      cgh.parallel_for(one, slow);
    };
    timed("submit", [&] { queue.submit(with_accessor); });
    timed("wait", [&] { const sycl::host_accessor access(*buffer); });
    timed("submit", [&] { queue.submit(with_accessor); });
    timed("wait", [&] { buffer.reset(); });

    constexpr std::size_t bytes = 2 << 20;
    char *memory;
    timed("allocate", [&] { memory = sycl::malloc_host<char>(bytes, queue); });
    std::fill_n(memory, bytes, 1);
    timed("allocate", [&] { sycl::free(memory, queue); });
    timed("set_up", [&] { const sycl::queue fresh(queue.get_context(), queue.get_device()); });
  }
  for (const auto &[part, spent] : seconds)
    std::cout << part << ' ' << spent << '\n';
}

// memcpy, memset and fill. Each command writes a slot of its own, so that each is verified.
#include "../../../native/image.hpp"
#include "../../../native/routes.hpp"

DESCRIBE_FILL_KERNEL;

using namespace sycl_bench;

namespace {

constexpr unsigned char written = 0x5a;

struct Slots {
  unsigned char *memory;
  std::size_t bytes;

  unsigned char *operator[](std::size_t index) const { return memory + index * bytes; }
};

struct Memcpy {
  Slots to;
  const unsigned char *from;

  void launch(sycl::queue &q, std::size_t i) const { oneapi::memcpy(q, to[i], from, to.bytes); }
  sycl::event submit(sycl::queue &q, std::size_t i) const {
    return q.memcpy(to[i], from, to.bytes);
  }
  void record(sycl::handler &cgh, std::size_t i) const { cgh.memcpy(to[i], from, to.bytes); }
};

struct Memset {
  Slots to;

  void launch(sycl::queue &q, std::size_t i) const { oneapi::memset(q, to[i], written, to.bytes); }
  sycl::event submit(sycl::queue &q, std::size_t i) const {
    return q.memset(to[i], written, to.bytes);
  }
  void record(sycl::handler &cgh, std::size_t i) const { cgh.memset(to[i], written, to.bytes); }
};

struct Fill {
  Slots to;

  void launch(sycl::queue &q, std::size_t i) const { oneapi::fill(q, to[i], written, to.bytes); }
  sycl::event submit(sycl::queue &q, std::size_t i) const {
    return q.fill(to[i], written, to.bytes);
  }
  void record(sycl::handler &cgh, std::size_t i) const { cgh.fill(to[i], written, to.bytes); }
};

void verify(const Slots &slots, std::size_t count) {
  std::vector<unsigned char> copy(count * slots.bytes);
  side_queue().memcpy(copy.data(), slots.memory, copy.size()).wait_and_throw();
  const std::size_t right = std::count(copy.begin(), copy.end(), written);
  if (right != copy.size())
    throw Fault("wrong-result",
                std::to_string(right) + " of " + std::to_string(copy.size()) + " bytes arrived");
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  use_kernels("fill.spv", {FILL_NAME});
  const std::size_t bytes = options.number("bytes");
  const auto source = device_array<unsigned char>(bytes);
  side_queue().memset(source.get(), written, bytes).wait_and_throw();

  const auto target = device_array<unsigned char>(options.number("batch") * bytes);
  const Slots slots{target.get(), bytes};
  const auto use = [&](auto submit) -> Loop {
    return
        [=, kept = std::pair(source, target), queue = make_queue(options)](Batch &batch) mutable {
          side_queue().memset(slots.memory, 0, batch.count * bytes).wait_and_throw();
          batch.time(batch.count, queue, submit);
          verify(slots, batch.count);
        };
  };
  const std::string &command = options.text("case");
  loop = command == "memcpy"   ? choose_route(options, Memcpy{slots, source.get()}, use)
         : command == "memset" ? choose_route(options, Memset{slots}, use)
                               : choose_route(options, Fill{slots}, use);
}

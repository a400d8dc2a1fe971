// Lets a program that icpx 2025.3 compiled against the headers of 2026 run on that runtime, whose
// private image descriptor lacks two pointers. It is linked with --wrap for these two functions.
#include <algorithm>
#include <cstdint>

namespace {

// The words of an image: its version and kind, three strings, in 2025 a manifest, and three ranges.
constexpr int head = 4, manifest = 2, tail = 6;

struct Images {
  std::uint16_t version, count;
  const std::uintptr_t *words;
  void *unused[2];
};

} // namespace

extern "C" void __real___sycl_register_lib(Images *);

extern "C" void __wrap___sycl_register_lib(const Images *older) {
  const auto words = new std::uintptr_t[older->count * (head + tail)];
  for (int image = 0; image < older->count; ++image) {
    const std::uintptr_t *from = older->words + image * (head + manifest + tail);
    std::uintptr_t *to = words + image * (head + tail);
    std::copy_n(from + head + manifest, tail, std::copy_n(from, head, to));
  }
  __real___sycl_register_lib(new Images{older->version, older->count, words, {}});
}

extern "C" void __wrap___sycl_unregister_lib(const Images *) {}

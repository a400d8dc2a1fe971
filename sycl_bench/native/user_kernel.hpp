// A user's SPIR-V kernel as the C++ object that the direct path needs. The build defines
// KERNEL_NAME, KERNEL_BYTES and KERNEL_PARAMETERS from its signature: see launcher/program.py.
#pragma once

#include "image.hpp"
#include "routes.hpp"

#include <cstring>

namespace sycl_bench {
namespace {

struct UserKernel {
  alignas(16) unsigned char arguments[KERNEL_BYTES];

  template <int Dimensions>
  void operator()(sycl::nd_item<Dimensions>) const {} // the body is in the SPIR-V
};

// The last entry only keeps the array from being empty.
constexpr Parameter user_parameters[] = {KERNEL_PARAMETERS Parameter{}};

struct UserLayout {
  static constexpr unsigned count = std::size(user_parameters) - 1;
  static constexpr Parameter at(int index) { return user_parameters[index]; }
};

} // namespace
} // namespace sycl_bench

DESCRIBE_KERNEL(sycl_bench::UserKernel, sycl_bench::UserLayout, KERNEL_NAME);

namespace sycl_bench {
namespace {

// Calls `use` with the launch for `sizes`: the global sizes, then as many local ones.
template <class Use>
auto with_launch(const std::string &spirv, const void *arguments,
                 const std::vector<std::size_t> &sizes, const Use &use) {
  static std::once_flag registered;
  std::call_once(registered, [&] { register_image(spirv, {KERNEL_NAME}); });
  UserKernel kernel;
  std::memcpy(kernel.arguments, arguments, KERNEL_BYTES);
  const auto &s = sizes;
  if (s.size() == 2)
    return use(NdRangeLaunch<UserKernel, 1>{kernel, {s[0], s[1]}});
  if (s.size() == 4)
    return use(NdRangeLaunch<UserKernel, 2>{kernel, {{s[0], s[1]}, {s[2], s[3]}}});
  return use(NdRangeLaunch<UserKernel, 3>{kernel, {{s[0], s[1], s[2]}, {s[3], s[4], s[5]}}});
}

} // namespace
} // namespace sycl_bench

// Any SPIR-V kernel as the C++ object that the direct path needs, described at run time.
//
// Like image.hpp, this file touches the runtime's private interface. The header templates look a
// kernel's name and layout up by its C++ type. Here every kernel has the one type `UserKernel`, and
// that look-up answers with the description of the kernel that this thread is submitting. The
// runtime reads a layout only during the submitting call, also when the scheduler takes the launch.
#pragma once

#include "../../native/image.hpp"
#include "../../native/routes.hpp"

#include <algorithm>
#include <cstring>

namespace sycl_bench {

// The arguments, where launcher/program.py places them. Only the bytes in use are copied.
struct UserKernel {
  alignas(16) unsigned char arguments[8192];
  std::size_t used_bytes;

  UserKernel(const void *bytes, std::size_t size) : used_bytes(size) {
    std::memcpy(arguments, bytes, size);
  }
  UserKernel(const UserKernel &other) : UserKernel(other.arguments, other.used_bytes) {}

  template <int Dimensions>
  void operator()(sycl::nd_item<Dimensions>) const {} // the body is in the SPIR-V
};

// What a compiler would have told the runtime. It lives until the process ends.
struct Description {
  std::string name;
  std::vector<Parameter> parameters{};
  std::size_t argument_bytes = 0;
  bool has_local_memory = false;
#if __LIBSYCL_MAJOR_VERSION < 9
  sycl::detail::KernelNameBasedCacheT *cache = nullptr;
#else
  sycl::detail::DeviceKernelInfo *info = nullptr;
#endif
};

inline thread_local const Description *submitting = nullptr;

inline Parameter submitted_parameter(int index) {
  return submitting->parameters[index];
}

} // namespace sycl_bench

DESCRIBE_KERNEL(sycl_bench::UserKernel, sycl_bench::PointerThenIntegers<1>, "UserKernel");

#if __LIBSYCL_MAJOR_VERSION < 9
// This release writes the description into the handler, where only a member may replace it.
template <>
inline void sycl::handler::set_args(const sycl_bench::Description &kernel) {
  setKernelInfo(MHostKernel->getPtr(), kernel.parameters.size(), sycl_bench::submitted_parameter,
                false, kernel.has_local_memory);
  MKernelName = std::string_view(kernel.name);
  setKernelNameBasedCachePtr(kernel.cache);
}
#else
template <>
inline sycl::detail::DeviceKernelInfo &sycl::detail::getDeviceKernelInfo<sycl_bench::UserKernel>() {
  return *sycl_bench::submitting->info;
}
#endif

namespace sycl_bench {

// Mirrored in launcher/program.py.
struct KernelSource {
  enum Kind : std::int64_t { value, pointer, local };
  struct Place {
    Kind kind;
    std::int64_t offset, size_bytes;
  };
  const char *name, *spirv;
  std::size_t spirv_bytes;
  const Place *places;
  std::size_t place_count, argument_bytes;
};

// Registers the kernel with the runtime, once for each name. One thread may call it at a time.
inline const Description &describe(const KernelSource &source) {
  static auto &known = *new std::map<std::string, Description>;
  if (const auto found = known.find(source.name); found != known.end())
    return found->second;
  Description &kernel = known.emplace(source.name, Description{source.name}).first->second;
  kernel.argument_bytes = source.argument_bytes;
  std::for_each_n(source.places, source.place_count, [&](const KernelSource::Place &place) {
    Parameter parameter = place.kind == KernelSource::pointer
                              ? pointer_at(place.offset)
                              : value_at(place.offset, place.size_bytes);
    if (place.kind == KernelSource::local) { // its place holds the number of bytes to reserve
      parameter.kind = sycl::detail::kernel_param_kind_t::kind_work_group_memory;
      kernel.has_local_memory = true;
    }
    kernel.parameters.push_back(parameter);
  });
  register_image({source.spirv, source.spirv_bytes}, {kernel.name});
#if __LIBSYCL_MAJOR_VERSION < 9
  kernel.cache = sycl::detail::createKernelNameBasedCache();
#else
  submitting = &kernel;
  kernel.info = &sycl::detail::getDeviceKernelInfo(sycl::detail::CompileTimeKernelInfoTy{
      std::string_view(kernel.name), unsigned(kernel.parameters.size()), false,
      std::string_view(""), std::string_view(""), 0, 0, sizeof(UserKernel), submitted_parameter});
#endif
  return kernel;
}

using Events = std::vector<sycl::event>;

// A command, as routes.hpp describes one.
class UserLaunch {
public:
  // `given` has the global sizes, then as many local ones. Local zeros leave those to the driver.
  UserLaunch(const Description &description, const void *arguments,
             const std::vector<std::size_t> &given)
      : kernel(arguments, description.argument_bytes), description(description),
        dimensions(given.size() / 2),
        // The direct path sets no local-memory argument, and release 2025.3 has no such path.
        can_be_direct(__LIBSYCL_MAJOR_VERSION >= 9 && !description.has_local_memory) {
    std::copy(given.begin(), given.end(), sizes);
  }

  UserKernel kernel;

  void launch(sycl::queue &queue, std::size_t = 0) const {
    if (!can_be_direct)
      return launch_by_handler(queue);
    with_range([&](auto range) { oneapi::nd_launch(queue, range, kernel); });
  }
  sycl::event submit(sycl::queue &queue, std::size_t) const { return submit_after(queue, {}); }
  sycl::event submit_after(sycl::queue &queue, const Events &after) const {
    if (!can_be_direct)
      return submit_by_handler(queue, after);
    std::optional<sycl::event> event;
    with_range([&](auto range) { event = queue.parallel_for(range, after, kernel); });
    return std::move(*event);
  }
  void record(sycl::handler &cgh, std::size_t = 0) const {
    with_range([&](auto range) { cgh.parallel_for(range, kernel); });
#if __LIBSYCL_MAJOR_VERSION < 9
    cgh.set_args(description);
#endif
  }

  void launch_by_handler(sycl::queue &queue) const {
    oneapi::submit(queue, [&](sycl::handler &cgh) { record(cgh); });
  }
  sycl::event submit_by_handler(sycl::queue &queue, const Events &after) const {
    return queue.submit([&](sycl::handler &cgh) {
      cgh.depends_on(after);
      record(cgh);
    });
  }

private:
  template <class Use>
  void with_range(const Use &use) const {
    submitting = &description;
    const auto &s = sizes;
    if (dimensions == 1)
      use(sycl::nd_range<1>{s[0], s[1]});
    else if (dimensions == 2)
      use(sycl::nd_range<2>{{s[0], s[1]}, {s[2], s[3]}});
    else
      use(sycl::nd_range<3>{{s[0], s[1], s[2]}, {s[3], s[4], s[5]}});
  }

  const Description &description;
  std::size_t dimensions, sizes[6]{};
  bool can_be_direct;
};

} // namespace sycl_bench

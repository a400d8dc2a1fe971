// What -fsycl would generate for the kernels and the variable of the case `api`. Like
// native/image.hpp this is the runtime's private interface, and a SYCL compiler uses none of it.
#pragma once

#include <sycl/version.hpp>

// The khr reductions, and free functions in release 2026.0, launch lambdas whose types cannot be
// named. So the template that describes every kernel is replaced, and defined below. Release 2025.3
// uses it in the same header, which rules that out.
#if !defined(SYCL_LANGUAGE_VERSION) && __LIBSYCL_MAJOR_VERSION >= 9
#define DESCRIBES_LAMBDAS
#define KernelInfo UndescribedKernel
#include <sycl/detail/kernel_desc.hpp>
#undef KernelInfo
namespace sycl {
inline namespace _V1 {
namespace detail {
template <class Name>
struct KernelInfo;
}
} // namespace _V1
} // namespace sycl
#endif

#include "../counter.hpp"
#include "../kernels/api.hpp"

#include <sycl/detail/device_global_map.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

#include <string_view>

#ifndef SYCL_LANGUAGE_VERSION

namespace sycl_bench {

template <class Name>
constexpr bool mentions(std::string_view function) {
  return std::string_view(__PRETTY_FUNCTION__).find(function) != std::string_view::npos;
}

constexpr Parameter accessor_at(int offset, sycl::access::target target = sycl::target::device) {
  constexpr int one_dimension = 1 << 11;
  return {sycl::detail::kernel_param_kind_t::kind_accessor, one_dimension | int(target), offset};
}
constexpr auto local_target = static_cast<sycl::access::target>(2016);

using Strategy = sycl::detail::reduction::strategy;
using GroupSum =
    sycl::detail::reduction::MainKrn<SumOverGroups, Strategy::group_reduce_and_atomic_cross_wg>;
using GroupSumResult = sycl::detail::reduction::InitMemKrn<GroupSum>;
template <class Counter>
using RangeSum =
    sycl::detail::reduction::MainKrn<SumOverRange, Strategy::group_reduce_and_last_wg_detection,
                                     Counter>;
using CounterInBuffer = sycl::accessor<int, 1, sycl::access::mode::read_write, sycl::target::device,
                                       sycl::access::placeholder::false_t>;

inline std::vector<std::string> api_kernels;

} // namespace sycl_bench

// The parameters are those that `icpx -Xclang -fsycl-int-header=FILE` lists for kernels/api.cpp.
#define DESCRIBE(Layout, Name, bytes, name, ...)                                                   \
  struct Layout {                                                                                  \
    static constexpr Parameter all[] = {__VA_ARGS__};                                              \
    static constexpr unsigned count = std::size(all);                                              \
    static constexpr Parameter at(int index) { return all[index]; }                                \
    static inline const bool is_listed = (api_kernels.push_back(name), true);                      \
  };                                                                                               \
  DESCRIBE_NAMED_KERNEL(Name, bytes, Layout, name)
#define REDUCTION "_ZTSN4sycl3_V16detail9reduction"
#define RANGE_SUM REDUCTION "7MainKrnI12SumOverRangeLNS2_8strategyE1EJ"

DESCRIBE(GroupSumLayout, GroupSum, 48, REDUCTION "7MainKrnI13SumOverGroupsLNS2_8strategyE4EJEEE",
         value_at(0, 1), value_at(8, 8), accessor_at(16));
DESCRIBE(GroupSumResultLayout, GroupSumResult, 64,
         REDUCTION "10InitMemKrnINS2_7MainKrnI13SumOverGroupsLNS2_8strategyE4EJEEEEE",
         value_at(0, 8), value_at(8, 1), pointer_at(16), value_at(24, 1), accessor_at(32));
DESCRIBE(BufferSumLayout, RangeSum<CounterInBuffer>, 160,
         RANGE_SUM "NS0_8accessorIiLi1ELNS0_6access4modeE1026ELNS7_6targetE2014ELNS7_"
                   "11placeholderE0ENS0_3ext6oneapi22accessor_property_listIJEEEEEEEE",
         value_at(0, 24), value_at(24, 8), value_at(32, 8), value_at(40, 1), pointer_at(48),
         accessor_at(56), accessor_at(88), accessor_at(120, local_target), value_at(152, 8));
DESCRIBE(PointerSumLayout, RangeSum<int *>, 136, RANGE_SUM "PiEEE", value_at(0, 24),
         value_at(24, 8), value_at(32, 8), value_at(40, 1), pointer_at(48), accessor_at(56),
         pointer_at(88), accessor_at(96, local_target), value_at(128, 8));
DESCRIBE(GroupMemoryLayout, ThroughGroupMemory, sizeof(ThroughGroupMemory),
         "_ZTS18ThroughGroupMemory", pointer_at(0),
         {sycl::detail::kernel_param_kind_t::kind_work_group_memory, 16, 8});
DESCRIBE(HandlerLayout, WithKernelHandler, sizeof(WithKernelHandler), "_ZTS17WithKernelHandler",
         pointer_at(0),
         {sycl::detail::kernel_param_kind_t::kind_specialization_constants_buffer, 8, 0});
DESCRIBE(Copy2dLayout, ::__usmmemcpy2d<unsigned char>, 80, "_ZTS13__usmmemcpy2dIhE", pointer_at(0),
         pointer_at(8), value_at(16, 16), value_at(32, 16), value_at(48, 8), value_at(56, 8),
         value_at(64, 8), value_at(72, 8));
DESCRIBE(Fill2dLayout, ::__usmfill2d<unsigned char>, 72, "_ZTS11__usmfill2dIhE", pointer_at(0),
         value_at(8, 16), value_at(24, 16), value_at(40, 8), value_at(48, 8), value_at(56, 8),
         value_at(64, 1));
DESCRIBE_FILL_KERNEL;

// A free function whose device code is the counting kernel of that name.
#define DESCRIBE_FREE_FUNCTION(function, name)                                                     \
  template <>                                                                                      \
  struct sycl::detail::FreeFunctionInfoData<function> {                                            \
    static constexpr unsigned getNumParams() { return ARGUMENTS; }                                 \
    static constexpr const char *getFunctionName() { return name; }                                \
  };                                                                                               \
  template <>                                                                                      \
  struct sycl::ext::oneapi::experimental::is_kernel<function> : std::true_type {}

#ifdef DESCRIBES_LAMBDAS
namespace sycl_bench {

template <class Name>
struct Wrapper : Described<CountLayout, sizeof(GroupKernel)> {
  static constexpr const char *getName() {
    return mentions<Name>("count_groups") ? GROUP_NAME
           : mentions<Name>("count_task") ? TASK_NAME
                                          : "";
  }
};

// An unnamed kernel of a reduction is the named one of the same size.
template <class Lambda, class Named, class... Others>
constexpr auto of_equal_size() {
  using Info = sycl::detail::KernelInfo<Named>;
  if constexpr (Info::getKernelSize() == sizeof(Lambda))
    return Info{};
  else if constexpr (sizeof...(Others) > 0)
    return of_equal_size<Lambda, Others...>();
  else
    return Wrapper<Lambda>{};
}

template <class Name>
constexpr auto description() {
  if constexpr (mentions<Name>("AddOne"))
    return of_equal_size<Name, GroupSum, GroupSumResult, RangeSum<CounterInBuffer>,
                         RangeSum<int *>>();
  else
    return Wrapper<Name>{};
}

} // namespace sycl_bench

template <class Name>
struct sycl::detail::KernelInfo : decltype(sycl_bench::description<Name>()) {};
#endif

#else
#define DESCRIBE_FREE_FUNCTION(function, name) static_assert(true)
#endif

namespace sycl_bench {

inline void use_api_kernels() {
#ifndef SYCL_LANGUAGE_VERSION
  use_kernels("api.spv", api_kernels);
  use_kernels("fill.spv", {FILL_NAME});
#endif
}

// The runtime learns a device_global's size from an image. No kernel of this one is ever built.
template <class Value>
void use_device_global([[maybe_unused]] const oneapi::device_global<Value> &variable) {
#ifndef SYCL_LANGUAGE_VERSION
  [[maybe_unused]] static const bool is_registered = [&] {
    sycl::detail::device_global_map::add(&variable, "api_variable");
    register_image(kernel_spirv("fill.spv"), {"api_variable_holder"},
                   DeviceGlobal{"api_variable", sizeof(Value)});
    return true;
  }();
#endif
}

} // namespace sycl_bench

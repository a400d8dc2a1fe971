// Launches a free function, or with a second argument a sycl::kernel through the entry point that
// follows release 2026.2. Built with -DNEWER_RUNTIME, this is a library that supplies that entry.
#include "../../sycl_bench/suite/native/counter.hpp"

#include <fstream>

namespace sycl {
inline namespace _V1 {
namespace detail {
inline namespace kernel_arg_view_v1 {
struct KernelArgView;
}
} // namespace detail
void submit_kernel_obj_direct_without_event_impl(const queue &, const detail::nd_range_view &,
                                                 const kernel &, const detail::KernelArgView *,
                                                 std::size_t, const detail::code_location &, bool)
#ifdef NEWER_RUNTIME
    {}
#else
    ;
#endif
} // namespace _V1
} // namespace sycl

#ifndef NEWER_RUNTIME
void count(Tally *, unsigned) {}
template <>
struct sycl::detail::FreeFunctionInfoData<count> {
  static constexpr unsigned getNumParams() { return 2; }
  static constexpr const char *getFunctionName() { return GROUP_NAME; }
};

int main(int given, char **arguments) {
  std::ifstream spirv(arguments[1], std::ios::binary);
  register_image({std::istreambuf_iterator<char>(spirv), {}}, {GROUP_NAME});
  sycl::queue queue(sycl::property::queue::in_order{});
  Tally *tally = new (sycl::malloc_shared<Tally>(1, queue)) Tally{};
  sycl::nd_range<1> one{1, 1};
  const auto id = sycl::get_kernel_id<GroupKernel>();
  const auto kernel =
      sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {id})
          .get_kernel(id);
  for (int index = 0; index < 20'000; ++index)
    if (given == 2)
      oneapi::nd_launch(queue, one, oneapi::kernel_function<count>, tally, 1u);
    else
      sycl::submit_kernel_obj_direct_without_event_impl(queue, sycl::detail::nd_range_view(one),
                                                        kernel, nullptr, 0, {}, true);
  queue.wait();
}
#endif

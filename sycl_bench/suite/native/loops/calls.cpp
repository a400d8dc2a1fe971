// The cases that are written as a user's loop is. They share a file, since each file costs a build.
#include <sycl_bench.hpp>

#include "../kernels/local.hpp"

using sycl_bench::Context;
using sycl_bench::Operation;
using Ready = decltype(std::declval<Context>().kernel());

// What a SYCL compiler would say of the kernel with local memory. Part of the runtime's private
// interface, as all of image.hpp is.
struct LocalLayout {
  static constexpr unsigned count = 2;
  static constexpr int one_dimension = 1 << 11;
  static constexpr sycl_bench::Parameter at(int index) {
    if (index == 0)
      return sycl_bench::value_at(0, sizeof(Ready));
    return {sycl::detail::kernel_param_kind_t::kind_accessor,
            one_dimension | static_cast<int>(sycl::access::target::local), sizeof(Ready)};
  }
};
#define LOCAL_NAME "_ZTS11LocalKernel"
DESCRIBE_NAMED_KERNEL(LocalKernel, sizeof(ThroughLocal<Ready>), LocalLayout, LOCAL_NAME);

namespace {

const sycl::nd_range<1> one_item{1, 1};

// A queue that has never been used takes a shortcut, so this one has run a kernel.
Operation idle_wait(Context &context) {
  sycl::queue queue = context.queue();
  queue.parallel_for(one_item, context.kernel());
  context.expect_launches(0);
  return [queue]() mutable { queue.wait(); };
}

Operation usm(Context &context) {
  const sycl::queue queue = context.queue();
  const auto bytes = context.param<std::size_t>("bytes");
  const auto name = context.param<std::string>("kind");
  const auto kind = name == "device" ? sycl::usm::alloc::device
                    : name == "host" ? sycl::usm::alloc::host
                                     : sycl::usm::alloc::shared;
  const auto allocated = std::make_shared<std::size_t>();
  context.check([=](std::size_t operations) { return *allocated == operations; });
  return [=] {
    void *memory = sycl::malloc(bytes, queue, kind);
    *allocated += memory != nullptr;
    sycl::free(memory, queue);
  };
}

// Each answer is compared with one from the set-up.
template <class Ask>
Operation repeated(Context &context, const Ask &ask) {
  const auto last = std::make_shared<std::optional<decltype(ask())>>();
  context.check([last, first = ask()](std::size_t) { return std::exchange(*last, {}) == first; });
  return [=] { *last = ask(); };
}

Operation query(Context &context) {
  const sycl::context owner = context.queue().get_context();
  const sycl::device device = context.queue().get_device();
  const auto what = context.param<std::string>("what");
  if (what == "device-name")
    return repeated(context, [=] { return device.get_info<sycl::info::device::name>(); });
  if (what == "device-limit")
    return repeated(context,
                    [=] { return device.get_info<sycl::info::device::max_work_group_size>(); });

  context.kernel();
  const std::vector<sycl::device> devices{device};
  const std::vector<sycl::kernel_id> ids{sycl::get_kernel_id<Ready>()};
  const auto bundle = [=] {
    return sycl::get_kernel_bundle<sycl::bundle_state::executable>(owner, devices, ids);
  };
  if (what == "kernel-limit")
    return repeated(context, [=, kernel = bundle().get_kernel(ids[0])] {
      return kernel.get_info<sycl::info::kernel_device_specific::work_group_size>(device);
    });
  const auto last = std::make_shared<decltype(bundle())>(bundle());
  context.check([=](std::size_t) { return last->has_kernel(ids[0]); });
  return [=] { *last = bundle(); };
}

Operation local_memory(Context &context) {
  sycl_bench::use_kernels("local.spv", {LOCAL_NAME});
  sycl::queue queue = context.queue();
  const auto group = [count = context.kernel(),
                      bytes = context.param<std::size_t>("bytes")](sycl::handler &cgh) {
    cgh.parallel_for<LocalKernel>(one_item, ThroughLocal<Ready>{count, {bytes, cgh}});
  };
  context.expect_launches(1);
  if (context.flag("events"))
    return [=]() mutable { return queue.submit(group); };
  return [=] { sycl::ext::oneapi::experimental::submit(queue, group); };
}

} // namespace

SYCL_BENCH_CASE(context) {
  const auto name = context.param<std::string>("case");
  if (name == "idle-wait")
    return idle_wait(context);
  if (name == "usm")
    return usm(context);
  return name == "query" ? query(context) : local_memory(context);
}

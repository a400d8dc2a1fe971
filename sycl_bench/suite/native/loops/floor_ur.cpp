// The counting kernel through the raw Unified Runtime: the driver and its adapter, without SYCL.
//
// Some releases link their own copy of the Unified Runtime's loader into libsycl, and export none
// of it. So this opens the wheel's libur_loader, which finds the adapter that SYCL has loaded, and
// borrows SYCL's context. The build defines SYCL_BACKEND and UR_BACKEND.
#include "../raw_loop.hpp"

#include <sycl/backend/opencl.hpp>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

#define CHECK(call, ...) check(call(__VA_ARGS__), #call)

namespace {

void check(ur_result_t result, const char *call) {
  if (result != UR_RESULT_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed with " + std::to_string(result));
}

template <class Object>
ur_native_handle_t native(const Object &object) {
  return reinterpret_cast<ur_native_handle_t>(
      sycl::get_native<sycl::backend::SYCL_BACKEND>(object));
}

// A backend may have several adapters, of which only the one in use has a platform.
ur_adapter_handle_t find_adapter() {
  CHECK(urLoaderInit, 0, nullptr);
  std::uint32_t count = 0;
  CHECK(urAdapterGet, 0, nullptr, &count);
  std::vector<ur_adapter_handle_t> adapters(count);
  CHECK(urAdapterGet, count, adapters.data(), nullptr);
  for (const ur_adapter_handle_t adapter : adapters) {
    ur_backend_t backend;
    std::uint32_t platforms = 0;
    CHECK(urAdapterGetInfo, adapter, UR_ADAPTER_INFO_BACKEND, sizeof backend, &backend, nullptr);
    if (backend == UR_BACKEND && !urPlatformGet(adapter, 0, nullptr, &platforms) && platforms)
      return adapter;
  }
  throw std::runtime_error("the Unified Runtime has no adapter for the device");
}

struct Raw {
  ur_device_handle_t device;
  ur_context_handle_t context;
  ur_kernel_handle_t kernel;
};

Raw open_raw() {
  Raw raw;
  const ur_adapter_handle_t adapter = find_adapter();
  CHECK(urDeviceCreateWithNativeHandle, native(side_queue().get_device()), adapter, nullptr,
        &raw.device);
  const ur_context_native_properties_t borrowed{UR_STRUCTURE_TYPE_CONTEXT_NATIVE_PROPERTIES,
                                                nullptr, false};
  CHECK(urContextCreateWithNativeHandle, native(side_queue().get_context()), adapter, 1,
        &raw.device, &borrowed, &raw.context);
  const std::string spirv = kernel_spirv(COUNT_FILE);
  ur_program_handle_t program;
  CHECK(urProgramCreateWithIL, raw.context, spirv.data(), spirv.size(), nullptr, &program);
  CHECK(urProgramBuild, raw.context, program, "");
  CHECK(urKernelCreate, program, GROUP_NAME, &raw.kernel);
  return raw;
}

ur_queue_handle_t make_raw_queue(const Raw &raw, bool in_order) {
  ur_queue_properties_t properties{UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, nullptr, 0};
  if (!in_order)
    properties.flags = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  ur_queue_handle_t queue;
  CHECK(urQueueCreate, raw.context, raw.device, &properties, &queue);
  return queue;
}

// As each release's SYCL does: with the launch since 2026, and one by one before.
void launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, Tally *tally) {
  const std::size_t one = 1;
#if __LIBSYCL_MAJOR_VERSION >= 9
  std::uint32_t values[ARGUMENTS];
  ur_exp_kernel_arg_properties_t arguments[ARGUMENTS];
  constexpr auto tag = UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES;
  arguments[0] = {tag, nullptr, UR_EXP_KERNEL_ARG_TYPE_POINTER, 0, sizeof tally, {tally}};
  for (std::uint32_t index = 1; index < ARGUMENTS; ++index) {
    values[index] = index;
    arguments[index] = {tag,   nullptr,      UR_EXP_KERNEL_ARG_TYPE_VALUE,
                        index, sizeof index, {&values[index]}};
  }
  CHECK(urEnqueueKernelLaunchWithArgsExp, queue, kernel, 1, nullptr, &one, &one, ARGUMENTS,
        arguments, nullptr, 0, nullptr, nullptr);
#else
  CHECK(urKernelSetArgPointer, kernel, 0, nullptr, tally);
  for (std::uint32_t index = 1; index < ARGUMENTS; ++index)
    CHECK(urKernelSetArgValue, kernel, index, sizeof index, nullptr, &index);
  CHECK(urEnqueueKernelLaunch, queue, kernel, 1, nullptr, &one, &one, 0, nullptr, 0, nullptr,
        nullptr);
#endif
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  static const Raw raw = open_raw();
  const ur_queue_handle_t queue = make_raw_queue(raw, options.on("in_order"));
  loop = raw_loop(
      options, counter, [=, tally = counter.tally()] { launch(queue, raw.kernel, tally); },
      [=] { CHECK(urQueueFinish, queue); });
}

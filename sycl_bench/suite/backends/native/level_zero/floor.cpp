// The counting kernel through raw Level Zero, on an immediate command list: what the driver costs
// with no runtime above it.
#include "../../../native/raw_loop.hpp"
#include "api.hpp"

#include <dlfcn.h>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

namespace {

using namespace level_zero;

// A function of the loader that the runtime's adapter has opened, which throws where it fails.
template <class... Arguments>
auto call(const char *name) {
  static void *const loader = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto function =
      reinterpret_cast<Result (*)(Arguments...)>(loader ? dlsym(loader, name) : nullptr);
  if (!function)
    throw std::runtime_error(std::string("the Level Zero loader lacks ") + name);
  return [=](Arguments... arguments) {
    if (const Result result = function(arguments...))
      throw std::runtime_error(std::string(name) + " failed with " + std::to_string(result));
  };
}

// Built anew from the same SPIR-V, since the adapter remembers what it has set on its own kernel.
Handle make_kernel(Handle context, Handle device) {
  const std::string spirv = kernel_spirv(COUNT_FILE);
  ze_module_desc_t source{};
  source.stype = ZE_STRUCTURE_TYPE_MODULE_DESC;
  source.format = ZE_MODULE_FORMAT_IL_SPIRV;
  source.inputSize = spirv.size();
  source.pInputModule = reinterpret_cast<const uint8_t *>(spirv.data());
  source.pBuildFlags = "";
  Handle module, kernel;
  call<Handle, Handle, ze_module_desc_t *, Handle *, Handle *>("zeModuleCreate")(
      context, device, &source, &module, nullptr);
  ze_kernel_desc_t entry{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, GROUP_NAME};
  call<Handle, ze_kernel_desc_t *, Handle *>("zeKernelCreate")(module, &entry, &kernel);
  return kernel;
}

uint32_t compute_group(Handle device) {
  const auto list_groups = call<Handle, uint32_t *, ze_command_queue_group_properties_t *>(
      "zeDeviceGetCommandQueueGroupProperties");
  uint32_t count = 0;
  list_groups(device, &count, nullptr);
  std::vector<ze_command_queue_group_properties_t> groups(
      count, {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES, nullptr, 0, 0, 0});
  list_groups(device, &count, groups.data());
  for (uint32_t ordinal = 0; ordinal < count; ++ordinal)
    if (groups[ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
      return ordinal;
  throw std::runtime_error("the device has no compute engine");
}

Handle make_list(Handle context, Handle device, bool in_order) {
  ze_command_queue_desc_t queue{};
  queue.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
  queue.ordinal = compute_group(device);
  queue.flags = in_order ? ZE_COMMAND_QUEUE_FLAG_IN_ORDER : 0;
  queue.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
  Handle list;
  call<Handle, Handle, ze_command_queue_desc_t *, Handle *>("zeCommandListCreateImmediate")(
      context, device, &queue, &list);
  return list;
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  constexpr auto backend = sycl::backend::ext_oneapi_level_zero;
  const Counter counter(options);
  const Handle context = sycl::get_native<backend>(side_queue().get_context());
  const Handle device = sycl::get_native<backend>(side_queue().get_device());
  const Handle kernel = make_kernel(context, device);
  const Handle list = make_list(context, device, options.on("in_order"));
  call<Handle, uint32_t, uint32_t, uint32_t>("zeKernelSetGroupSize")(kernel, 1, 1, 1);

  const auto set = call<Handle, uint32_t, size_t, const void *>("zeKernelSetArgumentValue");
  const auto launch = call<Handle, Handle, const ze_group_count_t *, Handle, uint32_t, Handle *>(
      "zeCommandListAppendLaunchKernel");
  const auto wait = call<Handle, uint64_t>("zeCommandListHostSynchronize");
  loop = raw_loop(
      options, counter,
      [=, tally = counter.tally()] {
        const ze_group_count_t one{1, 1, 1};
        set(kernel, 0, sizeof tally, &tally);
        for (uint32_t index = 1; index < ARGUMENTS; ++index)
          set(kernel, index, sizeof index, &index);
        launch(list, kernel, &one, nullptr, 0, nullptr);
      },
      [=] { wait(list, UINT64_MAX); });
}

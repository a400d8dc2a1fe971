// What the device says of itself. It claims to be a Battlemage GPU, which gets the v2 adapter
// unless SYCL_UR_USE_LEVEL_ZERO_V2 says otherwise.
#include "../emulation/emulation.hpp"

#include <cstring>

namespace level_zero {
namespace {

constexpr uint32_t intel = 0x8086, battlemage = 0xe20b, battlemage_ip_version = 0x05004000;
constexpr uint64_t gibibyte = 1ull << 30;
constexpr uint32_t most_group_items = 1024;

} // namespace

ZE_CALL zeDeviceGet(Handle, uint32_t *count, Handle *devices) {
  return enumerate(1, count, devices, [](Handle &device, uint32_t) { device = &the_device; });
}

ZE_CALL zeDeviceGetSubDevices(Handle, uint32_t *count, Handle *) {
  *count = 0;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDeviceGetRootDevice(Handle, Handle *root) {
  *root = nullptr;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDeviceGetProperties(Handle, ze_device_properties_t *device) {
  std::strcpy(device->name, "Stub Battlemage GPU");
  device->type = ZE_DEVICE_TYPE_GPU;
  device->vendorId = intel;
  device->deviceId = battlemage;
  device->flags = 0;
  device->coreClockRate = 2000;
  device->maxMemAllocSize = 4 * gibibyte;
  device->maxHardwareContexts = 65536;
  device->numThreadsPerEU = 8;
  device->physicalEUSimdWidth = 16;
  device->numEUsPerSubslice = 8;
  device->numSubslicesPerSlice = 4;
  device->numSlices = 5;
  describe_clock(*device);
  for (void *next = device->pNext; next; next = static_cast<ze_base_properties_t *>(next)->pNext) {
    const uint32_t type = static_cast<ze_base_properties_t *>(next)->stype;
    if (type == ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT)
      static_cast<ze_device_ip_version_ext_t *>(next)->ipVersion = battlemage_ip_version;
    if (type == ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXT_PROPERTIES)
      static_cast<ze_record_replay_graph_ext_properties_t *>(next)->graphFlags =
          ZE_RECORD_REPLAY_GRAPH_EXT_FLAG_IMMUTABLE_GRAPH;
  }
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDeviceGetComputeProperties(Handle, ze_device_compute_properties_t *compute) {
  compute->maxTotalGroupSize = most_group_items;
  compute->maxGroupSizeX = compute->maxGroupSizeY = compute->maxGroupSizeZ = most_group_items;
  compute->maxGroupCountX = compute->maxGroupCountY = compute->maxGroupCountZ = UINT32_MAX;
  compute->maxSharedLocalMemory = 128 << 10;
  compute->numSubGroupSizes = 2;
  compute->subGroupSizes[0] = 16;
  compute->subGroupSizes[1] = 32;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDeviceGetModuleProperties(Handle, ze_device_module_properties_t *module) {
  constexpr uint32_t spirv_1_5 = 1 << 16 | 5, every_rounding_mode = 63;
  module->spirvVersionSupported = spirv_1_5;
  module->flags =
      ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
  module->fp16flags = module->fp32flags = module->fp64flags = every_rounding_mode;
  module->maxArgumentsSize = 2048;
  return ZE_RESULT_SUCCESS;
}

// A compute engine, then a copy engine.
ZE_CALL zeDeviceGetCommandQueueGroupProperties(Handle, uint32_t *count,
                                               ze_command_queue_group_properties_t *groups) {
  return enumerate(2, count, groups, [](auto &group, uint32_t ordinal) {
    group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    if (ordinal == 0)
      group.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                     ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
    group.maxMemoryFillPatternSize = 128;
    group.numQueues = 1;
  });
}

ZE_CALL zeDeviceGetMemoryProperties(Handle, uint32_t *count,
                                    ze_device_memory_properties_t *memories) {
  return enumerate(1, count, memories,
                   [](auto &memory, uint32_t) { memory.totalSize = 12 * gibibyte; });
}

ZE_CALL zeDeviceGetMemoryAccessProperties(Handle, ze_device_memory_access_properties_t *access) {
  constexpr uint32_t capabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  access->hostAllocCapabilities = capabilities;
  access->deviceAllocCapabilities = capabilities;
  access->sharedSingleDeviceAllocCapabilities = capabilities;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDeviceGetCacheProperties(Handle, uint32_t *count, ze_device_cache_properties_t *caches) {
  return enumerate(1, count, caches, [](auto &cache, uint32_t) { cache.cacheSize = 18 << 20; });
}

ZE_CALL zeDeviceCanAccessPeer(Handle, Handle, uint8_t *can) {
  *can = true; // the only peer is the device itself
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero

// The part of Level Zero's ABI that the stub, the interposer and the floor use. No wheel ships its
// headers.
//
// Names are the API's own, and a test checks each declaration against the real headers.
// Enumerations are plain integers here. A struct that is only filled in may stop after the last
// field in use.
#pragma once

#include <cstddef>
#include <cstdint>

namespace level_zero {

using std::size_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

using Result = uint32_t;
using Handle = void *;

constexpr uint32_t ZE_RESULT_SUCCESS = 0;
constexpr uint32_t ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x70000002;
constexpr uint32_t ZE_RESULT_ERROR_UNINITIALIZED = 0x78000001;
constexpr uint32_t ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x78000003;
constexpr uint32_t ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x78000004;
constexpr uint32_t ZE_RESULT_ERROR_INVALID_NATIVE_BINARY = 0x7800000f;
constexpr uint32_t ZE_RESULT_ERROR_INVALID_KERNEL_NAME = 0x78000011;
constexpr uint32_t ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX = 0x78000015;
constexpr uint32_t ZE_RESULT_QUERY_TRUE = 0x78000022;
constexpr uint32_t ZE_RESULT_QUERY_FALSE = 0x78000023;

constexpr uint32_t ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES = 0x6;
constexpr uint32_t ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC = 0xe;
constexpr uint32_t ZE_STRUCTURE_TYPE_MODULE_DESC = 0x1b;
constexpr uint32_t ZE_STRUCTURE_TYPE_KERNEL_DESC = 0x1d;
constexpr uint32_t ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES = 0x1e;
constexpr uint32_t ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 = 0x20006;
constexpr uint32_t ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT = 0x1000f;
constexpr uint32_t ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXT_PROPERTIES = 0x20047;
constexpr uint32_t ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXPERIMENTAL_DESC = 0x20002;

constexpr uint32_t ZE_DEVICE_TYPE_GPU = 1;
constexpr uint32_t ZE_RECORD_REPLAY_GRAPH_EXT_FLAG_IMMUTABLE_GRAPH = 1;
constexpr uint32_t ZE_DEVICE_MODULE_FLAG_FP16 = 1;
constexpr uint32_t ZE_DEVICE_MODULE_FLAG_FP64 = 2;
constexpr uint32_t ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS = 4;
constexpr uint32_t ZE_MEMORY_ACCESS_CAP_FLAG_RW = 1;
constexpr uint32_t ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC = 2;
constexpr uint32_t ZE_MEMORY_TYPE_UNKNOWN = 0;
constexpr uint32_t ZE_MEMORY_TYPE_HOST = 1;
constexpr uint32_t ZE_MEMORY_TYPE_DEVICE = 2;
constexpr uint32_t ZE_MEMORY_TYPE_SHARED = 3;
constexpr uint32_t ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE = 1;
constexpr uint32_t ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY = 2;
constexpr uint32_t ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS = 4;
constexpr uint32_t ZE_COMMAND_QUEUE_FLAG_IN_ORDER = 2;
constexpr uint32_t ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS = 2;
constexpr uint32_t ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP = 4;
constexpr uint32_t ZEX_COUNTER_BASED_EVENT_FLAG_KERNEL_TIMESTAMP = 16;
constexpr uint32_t ZE_MODULE_FORMAT_IL_SPIRV = 0;

struct ze_base_properties_t {
  uint32_t stype;
  void *pNext;
};

struct zel_component_version_t {
  char component_name[64];
  uint32_t spec_version;
  int component_lib_version[3];
};

struct ze_driver_properties_t {
  uint32_t stype;
  void *pNext;
  uint8_t uuid[16];
  uint32_t driverVersion;
};

struct ze_driver_extension_properties_t {
  char name[256];
  uint32_t version;
};

struct ze_device_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t type, vendorId, deviceId, flags, subdeviceId, coreClockRate;
  uint64_t maxMemAllocSize;
  uint32_t maxHardwareContexts, maxCommandQueuePriority;
  uint32_t numThreadsPerEU, physicalEUSimdWidth, numEUsPerSubslice, numSubslicesPerSlice, numSlices;
  uint64_t timerResolution;
  uint32_t timestampValidBits, kernelTimestampValidBits;
  uint8_t uuid[16];
  char name[256];
};

struct ze_record_replay_graph_ext_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t graphFlags;
};

struct ze_device_ip_version_ext_t {
  uint32_t stype;
  const void *pNext;
  uint32_t ipVersion;
};

struct ze_device_compute_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t maxTotalGroupSize, maxGroupSizeX, maxGroupSizeY, maxGroupSizeZ;
  uint32_t maxGroupCountX, maxGroupCountY, maxGroupCountZ;
  uint32_t maxSharedLocalMemory, numSubGroupSizes;
  uint32_t subGroupSizes[8];
};

struct ze_device_module_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t spirvVersionSupported, flags, fp16flags, fp32flags, fp64flags, maxArgumentsSize;
};

struct ze_command_queue_group_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t flags;
  size_t maxMemoryFillPatternSize;
  uint32_t numQueues;
};

struct ze_device_memory_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t flags, maxClockRate, maxBusWidth;
  uint64_t totalSize;
};

struct ze_device_memory_access_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t hostAllocCapabilities, deviceAllocCapabilities, sharedSingleDeviceAllocCapabilities;
};

struct ze_device_cache_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t flags;
  size_t cacheSize;
};

struct ze_memory_allocation_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t type;
  uint64_t id, pageSize;
};

struct ze_command_queue_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t ordinal, index, flags, mode, priority;
};

struct ze_event_pool_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags, count;
};

struct zex_counter_based_event_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags;
};

struct ze_kernel_timestamp_data_t {
  uint64_t kernelStart, kernelEnd;
};

struct ze_kernel_timestamp_result_t {
  ze_kernel_timestamp_data_t global, context;
};

struct ze_module_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t format;
  size_t inputSize;
  const uint8_t *pInputModule;
  const char *pBuildFlags;
  const void *pConstants;
};

struct ze_module_program_exp_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t count;
  const size_t *inputSizes;
  const uint8_t **pInputModules;
};

struct ze_module_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t flags;
};

struct ze_kernel_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags;
  const char *pKernelName;
};

struct ze_kernel_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t numKernelArgs, requiredGroupSizeX, requiredGroupSizeY, requiredGroupSizeZ;
  uint32_t requiredNumSubGroups, requiredSubgroupSize, maxSubgroupSize, maxNumSubgroups;
  uint32_t localMemSize, privateMemSize, spillMemSize;
  uint8_t uuid[32];
};

struct ze_copy_region_t {
  uint32_t originX, originY, originZ, width, height, depth;
};

struct ze_group_count_t {
  uint32_t groupCountX, groupCountY, groupCountZ;
};

struct ze_group_size_t {
  uint32_t groupSizeX, groupSizeY, groupSizeZ;
};

} // namespace level_zero

// The calls that leave the stub nothing to do: nothing is ever pending, all memory is always
// resident and mapped, and the emulated kernels take no notice of their settings.
#include "../emulation/emulation.hpp"

#define ANSWER(result)                                                                             \
  {                                                                                                \
    note_call(__func__);                                                                           \
    return result;                                                                                 \
  }
#define SUCCEED ANSWER(ZE_RESULT_SUCCESS)

namespace level_zero {

// clang-format off
ZE_CALL zeCommandQueueCreate(Handle, Handle, const void *, Handle *queue) ANSWER(create(queue))
ZE_CALL zeCommandQueueDestroy(Handle queue) ANSWER(destroy(queue))
ZE_CALL zeCommandQueueSynchronize(Handle, uint64_t) SUCCEED
ZE_CALL zeFenceCreate(Handle, const void *, Handle *fence) ANSWER(create(fence))
ZE_CALL zeFenceDestroy(Handle fence) ANSWER(destroy(fence))
ZE_CALL zeFenceReset(Handle) SUCCEED
ZE_CALL zeFenceQueryStatus(Handle) SUCCEED
ZE_CALL zeFenceHostSynchronize(Handle, uint64_t) SUCCEED
ZE_CALL zeEventHostReset(Handle) SUCCEED
ZE_CALL zeEventHostSynchronize(Handle, uint64_t) SUCCEED
ZE_CALL zeDeviceSynchronize(Handle) SUCCEED
ZE_CALL zeDeviceGetStatus(Handle) SUCCEED

ZE_CALL zeCommandListClose(Handle) SUCCEED
ZE_CALL zeCommandListHostSynchronize(Handle, uint64_t) SUCCEED
ZE_CALL zeCommandListAppendWaitOnEvents(Handle, uint32_t, Handle *) SUCCEED
ZE_CALL zeCommandListAppendEventReset(Handle, Handle) SUCCEED
ZE_CALL zeCommandListAppendMemoryPrefetch(Handle, const void *, size_t) SUCCEED
ZE_CALL zeCommandListAppendMemAdvise(Handle, Handle, const void *, size_t, uint32_t) SUCCEED
ZE_CALL zeCommandListAppendLaunchCooperativeKernel(Handle list, Handle, const void *, Handle event,
                                                   uint32_t, Handle *) ANSWER(append(list, event, [] {}))

ZE_CALL zeContextMakeMemoryResident(Handle, Handle, void *, size_t) SUCCEED
ZE_CALL zeContextEvictMemory(Handle, Handle, void *, size_t) SUCCEED
ZE_CALL zePhysicalMemCreate(Handle, Handle, void *, Handle *memory) ANSWER(create(memory))
ZE_CALL zePhysicalMemDestroy(Handle, Handle memory) ANSWER(destroy(memory))

ZE_CALL zeModuleDynamicLink(uint32_t, Handle *, Handle *log) ANSWER(log ? create(log) : ZE_RESULT_SUCCESS)
ZE_CALL zeModuleBuildLogDestroy(Handle log) ANSWER(destroy(log))
ZE_CALL zeKernelSetIndirectAccess(Handle, uint32_t) SUCCEED
ZE_CALL zeKernelSetCacheConfig(Handle, uint32_t) SUCCEED
ZE_CALL zeKernelSetGlobalOffsetExp(Handle, uint32_t, uint32_t, uint32_t) SUCCEED

// Left as the adapter zeroed them, these say that the device has no images and is at address 0.
ZE_CALL zeDeviceGetImageProperties(Handle, void *) SUCCEED
ZE_CALL zeDevicePciGetPropertiesExt(Handle, void *) SUCCEED
// clang-format on

} // namespace level_zero

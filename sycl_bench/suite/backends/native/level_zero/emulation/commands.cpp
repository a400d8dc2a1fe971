// Command lists, copies and fills. Work is done in the order of the calls, so nothing ever waits
// for an event.
#include "emulation.hpp"

#include <cstring>

namespace level_zero {
namespace {

Result execute(uint32_t count, Handle *lists, Handle event) {
  for (uint32_t index = 0; index < count; ++index)
    for (const auto &command : state_of<List>(lists[index])->recorded)
      command();
  signal(event);
  return ZE_RESULT_SUCCESS;
}

// A box within memory that is laid out in rows and slices.
struct Box {
  ze_copy_region_t region;
  size_t pitch, slice_pitch;

  size_t offset(size_t y, size_t z) const {
    return region.originX + (region.originY + y) * pitch + (region.originZ + z) * slice_pitch;
  }
};

} // namespace

ZE_CALL zeCommandListCreateImmediate(Handle context, Handle device,
                                     const ze_command_queue_desc_t *wanted, Handle *list) {
  PASS(context, device, wanted, list);
  return create(list, List{true, {}});
}

ZE_CALL zeCommandListCreate(Handle context, Handle device, const void *wanted, Handle *list) {
  PASS(context, device, wanted, list);
  return create(list, List{false, {}});
}

ZE_CALL zeCommandListDestroy(Handle list) {
  destroy<List>(list);
  PASS(list);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListReset(Handle list) {
  PASS(list);
  state_of<List>(list)->recorded.clear();
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListAppendMemoryCopy(Handle list, void *to, const void *from, size_t bytes,
                                      Handle event, uint32_t wait_count, Handle *waits) {
  PASS(list, to, from, bytes, event, wait_count, waits);
  return append(list, event, [=] { std::memmove(on_host(to), on_host(from), bytes); });
}

ZE_CALL zeCommandListAppendMemoryCopyRegion(Handle list, void *to,
                                            const ze_copy_region_t *to_region, uint32_t to_pitch,
                                            uint32_t to_slice_pitch, const void *from,
                                            const ze_copy_region_t *from_region,
                                            uint32_t from_pitch, uint32_t from_slice_pitch,
                                            Handle event, uint32_t wait_count, Handle *waits) {
  PASS(list, to, to_region, to_pitch, to_slice_pitch, from, from_region, from_pitch,
       from_slice_pitch, event, wait_count, waits);
  const Box target{*to_region, to_pitch, to_slice_pitch};
  const Box source{*from_region, from_pitch, from_slice_pitch};
  return append(list, event, [=] {
    for (size_t z = 0; z < std::max(source.region.depth, 1u); ++z) // 0 means two dimensions
      for (size_t y = 0; y < source.region.height; ++y)
        std::memmove(on_host(to) + target.offset(y, z), on_host(from) + source.offset(y, z),
                     source.region.width);
  });
}

ZE_CALL zeCommandListAppendMemoryFill(Handle list, void *to, const char *pattern,
                                      size_t pattern_bytes, size_t bytes, Handle event,
                                      uint32_t wait_count, Handle *waits) {
  PASS(list, to, pattern, pattern_bytes, bytes, event, wait_count, waits);
  char *const memory = on_host(to);
  if (pattern_bytes == 1)
    return append(list, event, [=, byte = *pattern] { std::memset(memory, byte, bytes); });
  return append(list, event, [=, kept = std::string(pattern, pattern_bytes)] {
    for (size_t at = 0; at + pattern_bytes <= bytes; at += pattern_bytes)
      std::memcpy(memory + at, kept.data(), pattern_bytes);
  });
}

ZE_CALL zeCommandListAppendWriteGlobalTimestamp(Handle list, void *to, Handle event,
                                                uint32_t wait_count, Handle *waits) {
  PASS(list, to, event, wait_count, waits);
  return append(list, event,
                [=] { *reinterpret_cast<uint64_t *>(on_host(to)) = device_nanoseconds(); });
}

ZE_CALL zeCommandListAppendBarrier(Handle list, Handle event, uint32_t wait_count, Handle *waits) {
  PASS(list, event, wait_count, waits);
  return append(list, event, [] {});
}

ZE_CALL zeCommandListAppendSignalEvent(Handle list, Handle event) {
  PASS(list, event);
  return append(list, event, [] {});
}

ZE_CALL zeCommandListImmediateAppendCommandListsExp(Handle list, uint32_t count, Handle *lists,
                                                    Handle event, uint32_t wait_count,
                                                    Handle *waits) {
  PASS(list, count, lists, event, wait_count, waits);
  return execute(count, lists, event);
}

ZE_CALL zeCommandListImmediateAppendCommandListsWithParameters(Handle list, uint32_t count,
                                                               Handle *lists, const void *next,
                                                               Handle event, uint32_t wait_count,
                                                               Handle *waits) {
  PASS(list, count, lists, next, event, wait_count, waits);
  return execute(count, lists, event);
}

ZE_CALL zeCommandQueueExecuteCommandLists(Handle queue, uint32_t count, Handle *lists,
                                          Handle fence) {
  PASS(queue, count, lists, fence);
  return execute(count, lists, nullptr);
}

} // namespace level_zero

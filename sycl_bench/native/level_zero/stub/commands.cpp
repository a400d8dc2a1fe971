// Command lists and queues. An immediate list acts at once; any other records, to act when it is
// executed. Either way the work is done in the order of the calls, so no event is ever waited for.
#include "stub.hpp"

#include <cstring>
#include <functional>

namespace level_zero {

struct List {
  bool immediate;
  std::vector<std::function<void()>> recorded;
};

namespace {

template <class Work>
Result append(List *list, Event *event, const Work &work) {
  const auto command = [=] {
    work();
    signal(event);
  };
  if (list->immediate)
    command();
  else
    list->recorded.push_back(command);
  return ZE_RESULT_SUCCESS;
}

Result execute(uint32_t count, List **lists, Event *event) {
  for (uint32_t index = 0; index < count; ++index)
    for (const auto &command : lists[index]->recorded)
      command();
  signal(event);
  return ZE_RESULT_SUCCESS;
}

size_t groups_in(const ze_group_count_t &groups) {
  return size_t{groups.groupCountX} * groups.groupCountY * groups.groupCountZ;
}

} // namespace

ZE_CALL zeCommandListCreateImmediate(Handle, Handle, const ze_command_queue_desc_t *, List **list) {
  *list = new List{true, {}};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListCreate(Handle, Handle, const void *, List **list) {
  *list = new List{false, {}};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListDestroy(List *list) {
  delete list;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListReset(List *list) {
  list->recorded.clear();
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListClose(List *) {
  return ZE_RESULT_SUCCESS;
}

// Success would mean that the list is being captured.
ZE_CALL zeCommandListIsGraphCaptureEnabledExt(List *) {
  return ZE_RESULT_QUERY_FALSE;
}

ZE_CALL zeCommandListAppendLaunchKernel(List *list, Kernel *kernel, const ze_group_count_t *groups,
                                        Event *event, uint32_t, Event **) {
  return append(list, event, effect_of(*kernel, nullptr, groups_in(*groups) * kernel->group_items));
}

ZE_CALL zeCommandListAppendLaunchKernelWithArguments(List *list, Kernel *kernel,
                                                     ze_group_count_t groups, ze_group_size_t size,
                                                     void **arguments, const void *, Event *event,
                                                     uint32_t, Event **) {
  const size_t items = groups_in(groups) * size.groupSizeX * size.groupSizeY * size.groupSizeZ;
  return append(list, event, effect_of(*kernel, arguments, items));
}

ZE_CALL zeCommandListAppendMemoryCopy(List *list, void *to, const void *from, size_t bytes,
                                      Event *event, uint32_t, Event **) {
  return append(list, event, [=] { std::memmove(to, from, bytes); });
}

ZE_CALL zeCommandListAppendMemoryFill(List *list, char *to, const char *pattern,
                                      size_t pattern_bytes, size_t bytes, Event *event, uint32_t,
                                      Event **) {
  if (pattern_bytes == 1)
    return append(list, event, [=, byte = *pattern] { std::memset(to, byte, bytes); });
  return append(list, event, [=, kept = std::string(pattern, pattern_bytes)] {
    for (size_t at = 0; at + pattern_bytes <= bytes; at += pattern_bytes)
      std::memcpy(to + at, kept.data(), pattern_bytes);
  });
}

ZE_CALL zeCommandListAppendWriteGlobalTimestamp(List *list, uint64_t *to, Event *event, uint32_t,
                                                Event **) {
  return append(list, event, [=] { *to = device_nanoseconds(); });
}

ZE_CALL zeCommandListAppendBarrier(List *list, Event *event, uint32_t, Event **) {
  return append(list, event, [] {});
}

ZE_CALL zeCommandListAppendSignalEvent(List *list, Event *event) {
  return append(list, event, [] {});
}

ZE_CALL zeCommandListAppendWaitOnEvents(List *, uint32_t, Event **) {
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListAppendEventReset(List *, Event *) {
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListImmediateAppendCommandListsExp(List *, uint32_t count, List **lists,
                                                    Event *event, uint32_t, Event **) {
  return execute(count, lists, event);
}

ZE_CALL zeCommandListImmediateAppendCommandListsWithParameters(List *, uint32_t count, List **lists,
                                                               const void *, Event *event, uint32_t,
                                                               Event **) {
  return execute(count, lists, event);
}

ZE_CALL zeCommandQueueCreate(Handle, Handle, const ze_command_queue_desc_t *, Handle *queue) {
  return create_handle(queue);
}

ZE_CALL zeCommandQueueDestroy(Handle queue) {
  return destroy_handle(queue);
}

ZE_CALL zeCommandQueueExecuteCommandLists(Handle, uint32_t count, List **lists, Handle) {
  return execute(count, lists, nullptr);
}

} // namespace level_zero

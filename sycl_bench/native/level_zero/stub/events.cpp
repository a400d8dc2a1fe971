// Events, fences and waits. Work is done as it is submitted, so nothing is ever pending.
#include "stub.hpp"

namespace level_zero {

struct EventPool {
  bool timed;
};

ZE_CALL zeEventPoolCreate(Handle, const ze_event_pool_desc_t *wanted, uint32_t, Handle *,
                          EventPool **pool) {
  *pool = new EventPool{(wanted->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventPoolDestroy(EventPool *pool) {
  delete pool;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventCreate(EventPool *pool, const void *, Event **event) {
  *event = new Event{pool->timed};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zexCounterBasedEventCreate2(Handle, Handle, const zex_counter_based_event_desc_t *wanted,
                                    Event **event) {
  *event = new Event{(wanted->flags & ZEX_COUNTER_BASED_EVENT_FLAG_KERNEL_TIMESTAMP) != 0};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventDestroy(Event *event) {
  delete event;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventHostSignal(Event *event) {
  signal(event);
  return ZE_RESULT_SUCCESS;
}

// A command takes one tick: the first adapter reads none as a clock that wrapped.
ZE_CALL zeEventQueryKernelTimestamp(Event *event, ze_kernel_timestamp_result_t *times) {
  times->global = times->context = {event->signalled_nanoseconds, event->signalled_nanoseconds + 1};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeFenceCreate(Handle, const void *, Handle *fence) {
  return create_handle(fence);
}

ZE_CALL zeFenceDestroy(Handle fence) {
  return destroy_handle(fence);
}

#define NOTHING_PENDING                                                                            \
  {                                                                                                \
    return ZE_RESULT_SUCCESS;                                                                      \
  }

// clang-format off
ZE_CALL zeEventHostReset(Event *) NOTHING_PENDING
ZE_CALL zeEventQueryStatus(Event *) NOTHING_PENDING
ZE_CALL zeEventHostSynchronize(Event *, uint64_t) NOTHING_PENDING
ZE_CALL zeFenceReset(Handle) NOTHING_PENDING
ZE_CALL zeFenceQueryStatus(Handle) NOTHING_PENDING
ZE_CALL zeFenceHostSynchronize(Handle, uint64_t) NOTHING_PENDING
ZE_CALL zeCommandListHostSynchronize(Handle, uint64_t) NOTHING_PENDING
ZE_CALL zeCommandQueueSynchronize(Handle, uint64_t) NOTHING_PENDING
ZE_CALL zeDeviceSynchronize(Handle) NOTHING_PENDING
// clang-format on

} // namespace level_zero

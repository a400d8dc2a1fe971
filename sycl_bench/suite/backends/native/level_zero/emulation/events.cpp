// Events and timestamps. With no hardware Intel's driver never signals an event and has no clock,
// so the questions about either are answered here. Those about an event do not even reach it, since
// it would wait for the event: a millisecond for its status, and up to 5 s for its timestamps.
#include "emulation.hpp"

namespace level_zero {
namespace {

struct EventPool {
  bool timed = false;
};

Result create_event(Handle *event, bool timed) {
  // The interposer keeps nothing for other events, so that it adds nothing to a leak of them.
  return above_driver && !timed ? ZE_RESULT_SUCCESS : create(event, Event{timed});
}

} // namespace

// A tick is a nanosecond. The newer structure asks for ticks per second instead.
void describe_clock(ze_device_properties_t &device) {
  device.timerResolution = device.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1e9 : 1;
  device.timestampValidBits = device.kernelTimestampValidBits = 64;
}

ZE_CALL zeDeviceGetGlobalTimestamps(Handle handle, uint64_t *host, uint64_t *device) {
  PASS(handle, host, device);
  *host = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  *device = device_nanoseconds();
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventPoolCreate(Handle context, const ze_event_pool_desc_t *wanted, uint32_t device_count,
                          Handle *devices, Handle *pool) {
  PASS(context, wanted, device_count, devices, pool);
  return create(pool, EventPool{(wanted->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0});
}

ZE_CALL zeEventPoolDestroy(Handle pool) {
  destroy<EventPool>(pool);
  PASS(pool);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventCreate(Handle pool, const void *wanted, Handle *event) {
  PASS(pool, wanted, event);
  const EventPool *state = state_of<EventPool>(pool);
  return create_event(event, state && state->timed);
}

ZE_CALL zexCounterBasedEventCreate2(Handle context, Handle device,
                                    const zex_counter_based_event_desc_t *wanted, Handle *event) {
  PASS(context, device, wanted, event);
  return create_event(event, wanted->flags & ZEX_COUNTER_BASED_EVENT_FLAG_KERNEL_TIMESTAMP);
}

ZE_CALL zeEventDestroy(Handle event) {
  destroy<Event>(event);
  PASS(event);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventHostSignal(Handle event) {
  PASS(event);
  signal(event);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeEventQueryStatus(Handle) {
  ANSWER_HERE("zeEventQueryStatus");
  return ZE_RESULT_SUCCESS;
}

// A command takes one tick: the first adapter reads none as a clock that wrapped.
ZE_CALL zeEventQueryKernelTimestamp(Handle handle, ze_kernel_timestamp_result_t *times) {
  ANSWER_HERE("zeEventQueryKernelTimestamp");
  const Event *event = state_of<Event>(handle);
  const uint64_t nanoseconds = event ? event->signalled_nanoseconds : 0;
  times->global = times->context = {nanoseconds, nanoseconds + 1};
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero

// The stub driver: an OpenCL layer that counts kernel launches and runs none of them.
#include "../../../native/shims/driver_calls.hpp"
#include "layer.hpp"

#include <atomic>
#include <cstdint>

namespace {

std::atomic<std::uint32_t> launches;

// Every launch shares one finished event, so that the driver's own calls accept it. A worker has
// a single context.
cl_event finished_event(cl_command_queue queue) {
  static const cl_event event = [&] {
    cl_context context;
    below.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, nullptr);
    const cl_event made = below.clCreateUserEvent(context, nullptr);
    below.clSetUserEventStatus(made, CL_COMPLETE);
    return made;
  }();
  below.clRetainEvent(event);
  return event;
}

cl_int enqueue(cl_command_queue queue, cl_kernel, cl_uint, const std::size_t *, const std::size_t *,
               const std::size_t *, cl_uint, const cl_event *, cl_event *event) {
  driver_calls::note(event ? "clEnqueueNDRangeKernel with an event" : "clEnqueueNDRangeKernel");
  launches.fetch_add(1, std::memory_order_relaxed);
  if (event)
    *event = finished_event(queue);
  return CL_SUCCESS;
}

cl_int set_value(cl_kernel, cl_uint, std::size_t, const void *) {
  driver_calls::note("clSetKernelArg");
  return CL_SUCCESS;
}

cl_int set_pointer(cl_kernel, cl_uint, const void *) {
  driver_calls::note("clSetKernelArgMemPointerINTEL");
  return CL_SUCCESS;
}

void *find_extension(cl_platform_id platform, const char *name) {
  if (std::strcmp(name, "clSetKernelArgMemPointerINTEL") == 0)
    return reinterpret_cast<void *>(set_pointer);
  return below.clGetExtensionFunctionAddressForPlatform(platform, name);
}

} // namespace

static void install(cl_icd_dispatch &calls) {
  calls.clEnqueueNDRangeKernel = enqueue;
  calls.clSetKernelArg = set_value;
  calls.clGetExtensionFunctionAddressForPlatform = find_extension;
}

EXPORT std::uint32_t sycl_bench_stub_launches() {
  return launches;
}

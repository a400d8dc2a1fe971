// An OpenCL layer that plants a fault under the real runtime.
//   PLANT               for kernel launches: drop, crash, hang, leak, step, slow, stall, or stale,
//                       which zeroes the end of their values; for clFinish: wait; for the device:
//                       no-spirv; for copies and fills: short, which leaves the last byte of some
//                       of them unwritten
//   PLANT_AMOUNT        leak: bytes a launch. slow: steps of work. short: the size that is hit.
//                       step: the launches over which memory grows by 8 MB, once.
//                       stall: microseconds in one launch of 1,009. wait: microseconds in each.
//                       Otherwise the first launch that is hit.
//   PLANT_OUT_OF_ORDER  if 1, only launches on out-of-order queues are hit
#include "../../sycl_bench/suite/backends/native/opencl/layer.hpp"
#include "work.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <string>
#include <unistd.h>

namespace {

const std::string fault = std::getenv("PLANT") ? std::getenv("PLANT") : "";
const long amount = setting("PLANT_AMOUNT");
const bool only_out_of_order = setting("PLANT_OUT_OF_ORDER"), slow = fault == "slow",
           stall = fault == "stall";
std::atomic<long> launches;
void *volatile leaked;

void spin(long microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

cl_int finish(cl_command_queue queue) {
  spin(amount);
  return below.clFinish(queue);
}

bool is_out_of_order(cl_command_queue queue) {
  cl_command_queue_properties properties;
  below.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr);
  return properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
               const std::size_t *offset, const std::size_t *global, const std::size_t *local,
               cl_uint wait_count, const cl_event *waits, cl_event *event) {
  if (!only_out_of_order || is_out_of_order(queue)) {
    if (slow) {
      work(amount);
    } else if (stall) {
      if (++launches % 1009 == 0)
        spin(amount);
    } else if (fault == "leak") {
      leaked = std::memset(std::malloc(amount), 1, amount);
    } else if (fault == "step") {
      if (const long bytes = 8'000'000 / amount; ++launches <= amount)
        leaked = std::memset(std::malloc(bytes), 1, bytes);
    } else if (const long number = ++launches; number >= amount) {
      if (fault == "crash")
        std::raise(SIGSEGV);
      while (fault == "hang")
        pause();
      if (fault == "drop" && (amount == 0 || number == amount))
        return below.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
    }
  }
  return below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count,
                                      waits, event);
}

cl_int set_stale(cl_kernel kernel, cl_uint index, std::size_t size, const void *value) {
  if (!value || size < sizeof(cl_uint) || size == sizeof(cl_mem))
    return below.clSetKernelArg(kernel, index, size, value);
  std::string stale(static_cast<const char *>(value), size - sizeof(cl_uint));
  stale.resize(size);
  return below.clSetKernelArg(kernel, index, size, stale.data());
}

// One in five, so that the command which fills a copy's source is spared.
std::size_t shortened(std::size_t size) {
  static std::atomic<long> commands;
  return size == std::size_t(amount) && ++commands % 5 == 0 ? size - 1 : size;
}

clEnqueueMemcpyINTEL_fn real_copy;
clEnqueueMemFillINTEL_fn real_fill;

cl_int copy(cl_command_queue queue, cl_bool blocking, void *to, const void *from, std::size_t size,
            cl_uint wait_count, const cl_event *waits, cl_event *event) {
  return real_copy(queue, blocking, to, from, shortened(size), wait_count, waits, event);
}

cl_int fill(cl_command_queue queue, void *to, const void *pattern, std::size_t pattern_size,
            std::size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event) {
  return real_fill(queue, to, pattern, pattern_size, shortened(size), wait_count, waits, event);
}

void *find_extension(cl_platform_id platform, const char *name) {
  void *found = below.clGetExtensionFunctionAddressForPlatform(platform, name);
  if (std::strcmp(name, "clEnqueueMemcpyINTEL") == 0) {
    real_copy = reinterpret_cast<clEnqueueMemcpyINTEL_fn>(found);
    return reinterpret_cast<void *>(copy);
  }
  if (std::strcmp(name, "clEnqueueMemFillINTEL") == 0) {
    real_fill = reinterpret_cast<clEnqueueMemFillINTEL_fn>(found);
    return reinterpret_cast<void *>(fill);
  }
  return found;
}

} // namespace

static cl_int without_spirv(cl_device_id device, cl_device_info name, std::size_t size, void *value,
                            std::size_t *size_out) {
  const cl_int status = below.clGetDeviceInfo(device, name, size, value, size_out);
  if (status == CL_SUCCESS && name == CL_DEVICE_EXTENSIONS && value)
    if (char *extension = std::strstr(static_cast<char *>(value), "cl_khr_il_program"))
      *extension = 'x';
  return status;
}

static void install(cl_icd_dispatch &calls) {
  if (fault == "short")
    calls.clGetExtensionFunctionAddressForPlatform = find_extension;
  else if (fault == "no-spirv")
    calls.clGetDeviceInfo = without_spirv;
  else if (fault == "wait")
    calls.clFinish = finish;
  else if (fault == "stale")
    calls.clSetKernelArg = set_stale;
  else
    calls.clEnqueueNDRangeKernel = enqueue;
}

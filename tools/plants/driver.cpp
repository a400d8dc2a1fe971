// An OpenCL layer that plants a fault in kernel launches, under the real runtime.
//   PLANT               drop, crash, hang, leak or slow
//   PLANT_AMOUNT        for leak, bytes a launch; for slow, steps of work; else, the first launch
//   hit PLANT_OUT_OF_ORDER  if 1, only out-of-order queues are hit
#include "../../sycl_bench/native/shims/layer.hpp"
#include "work.hpp"

#include <atomic>
#include <csignal>
#include <string>
#include <unistd.h>

namespace {

const std::string fault = std::getenv("PLANT") ? std::getenv("PLANT") : "";
const long amount = setting("PLANT_AMOUNT");
const bool only_out_of_order = setting("PLANT_OUT_OF_ORDER"), slow = fault == "slow";
std::atomic<long> launches;
void *volatile leaked;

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
    } else if (fault == "leak") {
      leaked = std::memset(std::malloc(amount), 1, amount);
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

} // namespace

static void install(cl_icd_dispatch &calls) {
  calls.clEnqueueNDRangeKernel = enqueue;
}

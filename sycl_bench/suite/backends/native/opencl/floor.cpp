// The counting kernel through raw OpenCL: what the driver costs with no runtime above it.
#include "../../../native/raw_loop.hpp"

#include <CL/cl.h>
#include <sycl/backend/opencl.hpp>

namespace {

void check(cl_int status, const char *call) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed with " + std::to_string(status));
}

// A new kernel from the same program: the very same code, with none of the runtime's settings.
cl_kernel twin_of(cl_kernel built) {
  cl_program program;
  char name[1024];
  check(clGetKernelInfo(built, CL_KERNEL_PROGRAM, sizeof program, &program, nullptr),
        "clGetKernelInfo");
  check(clGetKernelInfo(built, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr),
        "clGetKernelInfo");
  cl_int status;
  const cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, "clCreateKernel");
  return kernel;
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  constexpr auto opencl = sycl::backend::opencl;
  const Counter counter(options);
  const cl_context context = sycl::get_native<opencl>(side_queue().get_context());
  const cl_device_id device = sycl::get_native<opencl>(side_queue().get_device());
  const cl_platform_id platform =
      sycl::get_native<opencl>(side_queue().get_device().get_platform());
  const cl_kernel kernel = twin_of(sycl::get_native<opencl>(counter.built()));

  const cl_queue_properties order =
      options.on("in_order") ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, order, 0};
  cl_int status;
  const auto queue = clCreateCommandQueueWithProperties(context, device, properties, &status);
  check(status, "clCreateCommandQueueWithProperties");
  const auto set_pointer = reinterpret_cast<cl_int (*)(cl_kernel, cl_uint, const void *)>(
      clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL"));
  if (!set_pointer)
    throw std::runtime_error("the driver lacks cl_intel_unified_shared_memory");

  const auto launch = [=, tally = counter.tally()] {
    const std::size_t one = 1;
    check(set_pointer(kernel, 0, tally), "clSetKernelArgMemPointerINTEL");
    for (cl_uint index = 1; index < ARGUMENTS; ++index)
      check(clSetKernelArg(kernel, index, sizeof index, &index), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  };
  loop = raw_loop(options, counter, launch, [=] { check(clFinish(queue), "clFinish"); });
}

// Calls that applications make as they start, each where the device says that it may.
#include <cstdio>
#include <sycl/sycl.hpp>

namespace oneapi = sycl::ext::oneapi::experimental;
oneapi::device_global<int> global;

void check(const char *name, bool holds) {
  std::printf("%s %s\n", name, holds ? "ok" : "wrong");
}

int main() {
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  const sycl::device device = queue.get_device();
  const sycl::context context = queue.get_context();
  int *shared = sycl::malloc_shared<int>(64, queue),
      *on_device = sycl::malloc_device<int>(64, queue);
  int seven = 7, back = 0;

  const std::size_t page = oneapi::get_mem_granularity(device, context);
  const std::uintptr_t range = oneapi::reserve_virtual_mem(page, context);
  {
    oneapi::physical_mem physical(device, context, page);
    void *mapped = physical.map(range, page, oneapi::address_access_mode::read_write);
    queue.memcpy(mapped, &seven, sizeof seven);
    queue.memcpy(&back, mapped, sizeof back).wait();
    check("virtual-memory", back == 7);
    oneapi::unmap(mapped, page, context);
  }
  oneapi::free_virtual_mem(range, page, context);

  back = 0;
  queue.copy(&seven, global).wait();
  queue.single_task([=] { *shared = global; });
  queue.copy(global, &back).wait();
  check("device-global", back == 7);

  queue.prefetch(shared, 256);
  queue.mem_advise(shared, 256, 0);
  queue.ext_oneapi_memcpy2d(on_device, 32, shared, 32, 16, 4);
  queue.parallel_for(sycl::range<1>{4096}, sycl::reduction(shared, sycl::plus<>()),
                     [](sycl::id<1>, auto &sum) { sum += 1; });
  // The runtime links a library of its own to this kernel.
  queue.single_task([=] { *shared = sycl::ext::oneapi::bfloat16(float(*shared)); });
  queue.wait_and_throw();
  sycl::get_kernel_bundle<sycl::bundle_state::executable>(context);
  check("end", true);
}

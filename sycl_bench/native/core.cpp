// The C interface that binding.py calls, and the state that all loops share.
#include "core.hpp"

#include "image.hpp"

#include <fstream>
#include <set>
#include <sstream>
#include <unistd.h>

namespace sycl_bench {
namespace {

// Never destroyed: the runtime may be gone by the time static destructors run.
sycl::device *chosen_device;
std::string kernel_folder, last_status, last_message;
std::uint32_t (*stub_counter)();

void rethrow(sycl::exception_list errors) {
  for (const std::exception_ptr &error : errors)
    std::rethrow_exception(error);
}

// No exception crosses the C interface: a call returns false, and the cause is kept.
template <class Call>
bool guarded(const Call &call) {
  try {
    call();
    return true;
  } catch (const Fault &fault) {
    last_status = fault.status;
    last_message = fault.what();
  } catch (const std::exception &error) {
    last_status = "crashed";
    last_message = error.what();
  }
  return false;
}

std::string backend_name(const sycl::device &device) {
  std::ostringstream name;
  name << device.get_backend();
  return name.str();
}

// Every adapter that takes SPIR-V reports it so, and SYCL 2020 has no other way to ask.
bool takes_spirv(const sycl::device &device) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return device.has_extension("cl_khr_il_program");
#pragma GCC diagnostic pop
}

} // namespace

sycl::queue make_queue(const Options &options) {
  const sycl::property::queue::in_order in_order;
  const sycl::property::queue::enable_profiling profiling;
  using List = sycl::property_list;
  const List plain = options.off("in_order") ? List{} : List{in_order};
  const List profiled = options.off("in_order") ? List{profiling} : List{in_order, profiling};
  return sycl::queue(*chosen_device, rethrow, options.on("profiling") ? profiled : plain);
}

sycl::queue &side_queue() {
  static auto *queue = new sycl::queue(make_queue({}));
  return *queue;
}

std::string kernel_path(const std::string &file) {
  return kernel_folder + "/" + file;
}

std::string read_spirv(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void use_kernels([[maybe_unused]] const std::string &file,
                 [[maybe_unused]] const std::vector<std::string> &names) {
#ifndef SYCL_LANGUAGE_VERSION
  static std::set<std::string> registered;
  if (registered.insert(file).second)
    register_image(read_spirv(kernel_path(file)), names);
#endif
}

std::optional<std::uint32_t> stubbed_launches() {
  return stub_counter ? std::optional(stub_counter()) : std::nullopt;
}

void Batch::keep(Span span) {
  static thread_local const long thread = gettid();
  span.thread = thread;
  const std::lock_guard lock(spans_mutex);
  spans.push_back(std::move(span));
}

void Batch::report_spans() {
  namespace profiling = sycl::info::event_profiling;
  std::vector<sycl::queue> queues;
  for (const Span &span : spans) {
    const int queue = std::find(queues.begin(), queues.end(), span.queue) - queues.begin();
    if (queue == static_cast<int>(queues.size()))
      queues.push_back(span.queue);
    std::int64_t times[5] = {span.begin, span.end, 0, 0, 0};
    try {
      if (span.event) {
        times[2] = span.event->get_profiling_info<profiling::command_submit>();
        times[3] = span.event->get_profiling_info<profiling::command_start>();
        times[4] = span.event->get_profiling_info<profiling::command_end>();
      }
    } catch (const sycl::exception &) {
      times[2] = times[3] = times[4] = 0; // a recorded graph node, for one, never ran
    }
    callbacks.span(span.label, span.thread, queue, times);
  }
}

} // namespace sycl_bench

using namespace sycl_bench;

extern "C" {

EXPORT const char *sycl_bench_status() {
  return last_status.c_str();
}

EXPORT const char *sycl_bench_message() {
  return last_message.c_str();
}

// An empty filter leaves the choice to the runtime and ONEAPI_DEVICE_SELECTOR.
EXPORT bool sycl_bench_open(const char *filter, const char *kernels, std::uint32_t (*stub)()) {
  kernel_folder = kernels;
  stub_counter = stub;
  return guarded([&] {
    chosen_device = *filter ? new sycl::device(sycl::ext::oneapi::filter_selector(filter))
                            : new sycl::device(sycl::default_selector_v);
  });
}

// Reports the chosen device, or with `all` every device.
EXPORT bool sycl_bench_devices(bool all, void (*report)(const char *backend, const char *type,
                                                        const char *name, const char *driver,
                                                        const char *platform, bool takes_spirv)) {
  return guarded([&] {
    for (const auto &device : all ? sycl::device::get_devices() : std::vector{*chosen_device})
      report(backend_name(device).c_str(),
             device.is_cpu()   ? "cpu"
             : device.is_gpu() ? "gpu"
                               : "accelerator",
             device.get_info<sycl::info::device::name>().c_str(),
             device.get_info<sycl::info::device::driver_version>().c_str(),
             device.get_platform().get_info<sycl::info::platform::name>().c_str(),
             takes_spirv(device));
  });
}

// `words` alternates names and values, and ends with a null.
EXPORT bool sycl_bench_prepare(decltype(sycl_bench_loop) *make, const char **words, Loop **loop) {
  return guarded([&] {
    Options options;
    for (; *words; words += 2)
      options.values[words[0]] = words[1];
    *loop = new Loop;
    make(options, **loop);
  });
}

// Runs batches back to back. For each, `totals` receives the submissions, then the nanoseconds to
// submit and to complete them.
EXPORT bool sycl_bench_run(Loop *loop, std::size_t count, int batches, const Callbacks *callbacks,
                           std::int64_t (*totals)[3]) {
  return guarded([&] {
    for (int index = 0; index < batches; ++index) {
      Batch batch(count, *callbacks);
      batch.starts_turn = index == 0;
      batch.ends_turn = index == batches - 1;
      (*loop)(batch);
      batch.report_spans();
      totals[index][0] = batch.submissions;
      totals[index][1] = batch.submit_nanoseconds;
      totals[index][2] = batch.complete_nanoseconds;
    }
  });
}

// A host task always takes a handler and the scheduler, so it shows whether a witness can see.
EXPORT bool sycl_bench_run_host_task() {
  return guarded([] {
    make_queue({}).submit([](sycl::handler &cgh) { cgh.host_task([] {}); }).wait_and_throw();
  });
}

// The memory lasts as long as the process.
EXPORT bool sycl_bench_allocate(std::size_t size_bytes, bool on_device, void **memory) {
  return guarded([&] {
    const auto kind = on_device ? sycl::usm::alloc::device : sycl::usm::alloc::host;
    if (!(*memory = sycl::malloc(size_bytes, side_queue(), kind)))
      throw std::runtime_error("out of memory");
  });
}

EXPORT bool sycl_bench_copy(void *to, const void *from, std::size_t size_bytes) {
  return guarded([&] { side_queue().memcpy(to, from, size_bytes).wait_and_throw(); });
}
}

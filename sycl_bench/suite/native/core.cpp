// The C interface of core_api.hpp, and the state that all loops share.
#include "../../native/core.hpp"

#include "../../native/image.hpp"
#include "kernels/fewer_arguments.hpp"

#include <fstream>
#include <pthread.h>
#include <set>
#include <sstream>
#include <sycl/ext/oneapi/backend/level_zero.hpp>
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
  } catch (...) {
    last_status = "crashed";
    last_message = "an exception that is no std::exception was thrown";
  }
  return false;
}

std::string backend_name(const sycl::device &device) {
  std::ostringstream name;
  name << device.get_backend();
  const std::string text = name.str(), vendor = "ext_oneapi_";
  return text.rfind(vendor, 0) == 0 ? text.substr(vendor.size()) : text;
}

const char *type_name(const sycl::device &device) {
  return device.is_cpu() ? "cpu" : device.is_gpu() ? "gpu" : "accelerator";
}

// Some drivers pad a name with spaces.
std::string trimmed(std::string text) {
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\n"));
}

std::string device_name(const sycl::device &device) {
  return trimmed(device.get_info<sycl::info::device::name>());
}

std::string every_device() {
  std::string found;
  for (const sycl::device &device : sycl::device::get_devices())
    found += (found.empty() ? "" : ", ") + backend_name(device) + ':' + type_name(device) + " (" +
             device_name(device) + ')';
  return found.empty() ? "none" : found;
}

// Every adapter that takes SPIR-V reports it so, and SYCL 2020 has no other way to ask.
bool takes_spirv(const sycl::device &device) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return device.has_extension("cl_khr_il_program");
#pragma GCC diagnostic pop
}

std::string pci_address(const sycl::device &device) try {
  const bool has_one = device.has(sycl::aspect::ext_intel_pci_address);
  return has_one ? device.get_info<sycl::ext::intel::info::device::pci_address>() : "";
} catch (const sycl::exception &) {
  return ""; // a driver with no hardware claims the aspect too
}

// A Level Zero queue submits each command at once, or gathers commands into lists that it executes.
const char *command_lists(const sycl::queue &queue) {
  constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
  if (queue.get_backend() != level_zero)
    return "";
  const auto native = sycl::get_native<level_zero>(queue);
  return std::holds_alternative<ze_command_list_handle_t>(native) ? "immediate" : "batched";
}

// A GPU driver starts a thread at its first submission, which would inherit the submitting thread's
// pin and compete with it. This gives every later thread the CPUs that are allowed now.
void keep_new_threads_unpinned() {
  cpu_set_t cpus;
  pthread_attr_t defaults;
  if (sched_getaffinity(0, sizeof cpus, &cpus) || pthread_getattr_default_np(&defaults) ||
      pthread_attr_setaffinity_np(&defaults, sizeof cpus, &cpus) ||
      pthread_setattr_default_np(&defaults))
    throw Fault("unusable", "cannot set the CPUs of new threads");
  pthread_attr_destroy(&defaults);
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

std::string read_spirv(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string kernel_spirv(const std::string &file) {
  const std::string counting = "count_";
  const std::uint32_t arguments = file.find(counting) == 0 ? std::stoi(&file[counting.size()]) : 0;
  if (arguments > most_compiled_in_turn && arguments < most_arguments)
    return with_fewer_arguments(kernel_spirv("count_80.spv"), arguments);
  return read_spirv(kernel_folder + "/" + file);
}

void use_kernels([[maybe_unused]] const std::string &file,
                 [[maybe_unused]] const std::vector<std::string> &names) {
#ifndef SYCL_LANGUAGE_VERSION
  static std::set<std::string> registered;
  if (registered.insert(file).second)
    register_image(kernel_spirv(file), names);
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

const char *sycl_bench_status() {
  return last_status.c_str();
}

const char *sycl_bench_message() {
  return last_message.c_str();
}

bool sycl_bench_open(const char *filter, const char *kernels, std::uint32_t (*launches)()) {
  kernel_folder = kernels;
  stub_counter = launches;
  return guarded([&] {
    try {
      chosen_device = *filter ? new sycl::device(sycl::ext::oneapi::filter_selector(filter))
                              : new sycl::device(sycl::default_selector_v);
    } catch (const std::exception &) {
      throw Fault("no-device", every_device());
    }
    if (!chosen_device->is_cpu())
      keep_new_threads_unpinned();
  });
}

bool sycl_bench_device(void (*report)(const char *, const char *, const char *, const char *,
                                      const char *, bool)) {
  return guarded([&] {
    const sycl::device &device = *chosen_device;
    report(backend_name(device).c_str(), type_name(device), device_name(device).c_str(),
           trimmed(device.get_info<sycl::info::device::driver_version>()).c_str(),
           trimmed(device.get_platform().get_info<sycl::info::platform::name>()).c_str(),
           takes_spirv(device));
  });
}

bool sycl_bench_describe(void (*report)(bool, const char *, const char *)) {
  return guarded([&] {
    report(chosen_device->has(sycl::aspect::fp64), pci_address(*chosen_device).c_str(),
           command_lists(side_queue()));
  });
}

bool sycl_bench_prepare(void *make, const char **words, void **loop) {
  return guarded([&] {
    Options options;
    for (; *words; words += 2)
      options.values[words[0]] = words[1];
    auto *made = new Loop;
    reinterpret_cast<decltype(sycl_bench_loop) *>(make)(options, *made);
    *loop = made;
  });
}

bool sycl_bench_run(void *loop, std::size_t count, int batches, const Callbacks *callbacks,
                    Totals *totals) {
  return guarded([&] {
    for (int index = 0; index < batches; ++index) {
      Batch batch(count, *callbacks);
      batch.starts_turn = index == 0;
      batch.ends_turn = index == batches - 1;
      (*static_cast<Loop *>(loop))(batch);
      batch.report_spans();
      totals[index] = {static_cast<std::int64_t>(batch.submissions), batch.submit_nanoseconds,
                       batch.complete_nanoseconds};
    }
  });
}

bool sycl_bench_run_host_task() {
  return guarded([] {
    make_queue({}).submit([](sycl::handler &cgh) { cgh.host_task([] {}); }).wait_and_throw();
  });
}

bool sycl_bench_allocate(std::size_t size_bytes, bool on_device, void **memory) {
  return guarded([&] {
    const auto kind = on_device ? sycl::usm::alloc::device : sycl::usm::alloc::host;
    if (!(*memory = sycl::malloc(size_bytes, side_queue(), kind)))
      throw std::runtime_error("out of memory");
  });
}

bool sycl_bench_copy(void *to, const void *from, std::size_t size_bytes) {
  return guarded([&] { side_queue().memcpy(to, from, size_bytes).wait_and_throw(); });
}

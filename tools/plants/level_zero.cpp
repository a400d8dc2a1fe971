// Plants a fault in the launches of a Level Zero driver, the stub included.
//   PLANT  drop, crash or hang; stale, which zeroes their integer arguments; or unknown, which
//          first makes a call that the stub does not implement, and ignores its result; or
//          invalid, which gives each immediate list a flag that does not exist; or clock or query,
//          which first ask for the device's time or for an event's status
//
// The adapters look each function up in the loader's own handle, where no preload reaches. So this
// is an LD_AUDIT library, which the dynamic linker asks about every lookup.
#include "../../sycl_bench/suite/backends/native/level_zero/api.hpp"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <link.h>
#include <unistd.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

using namespace level_zero;

namespace {

bool is(const char *fault) {
  const char *planted = std::getenv("PLANT");
  return planted && std::strcmp(planted, fault) == 0;
}

Result (*unknown_call)();
Result (*read_clock)(Handle, uint64_t *, uint64_t *);
Result (*query_event)(Handle);
Handle last_device;

// False where the launch is to be dropped.
bool before_launch() {
  if (is("crash"))
    kill(getpid(), SIGSEGV);
  while (is("hang"))
    pause();
  if (is("unknown"))
    unknown_call();
  if (uint64_t host, device; is("clock"))
    read_clock(last_device, &host, &device);
  if (is("query"))
    query_event(nullptr);
  return !is("drop");
}

Result launch(Handle, Handle, const void *, Handle, uint32_t, Handle *);
Result launch_with(Handle, Handle, ze_group_count_t, ze_group_size_t, void **, const void *, Handle,
                   uint32_t, Handle *);
Result set_argument(Handle, uint32_t, size_t, const void *);
Result create_list(Handle, Handle, const ze_command_queue_desc_t *, Handle *);

decltype(create_list) *real_create_list;
decltype(launch) *real_launch;
decltype(launch_with) *real_launch_with;
decltype(set_argument) *real_set_argument;
uint32_t zero;

Result launch(Handle list, Handle kernel, const void *groups, Handle event, uint32_t wait_count,
              Handle *waits) {
  return before_launch() ? real_launch(list, kernel, groups, event, wait_count, waits) : 0;
}

Result launch_with(Handle list, Handle kernel, ze_group_count_t groups, ze_group_size_t size,
                   void **arguments, const void *next, Handle event, uint32_t wait_count,
                   Handle *waits) {
  void *stale[] = {arguments[0], &zero};
  if (!before_launch())
    return 0;
  return real_launch_with(list, kernel, groups, size, is("stale") ? stale : arguments, next, event,
                          wait_count, waits);
}

Result set_argument(Handle kernel, uint32_t index, size_t bytes, const void *value) {
  return real_set_argument(kernel, index, bytes, is("stale") && index > 0 ? &zero : value);
}

Result create_list(Handle context, Handle device, const ze_command_queue_desc_t *wanted,
                   Handle *list) {
  last_device = device;
  ze_command_queue_desc_t changed = *wanted;
  changed.flags |=
      is("invalid") && wanted->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS ? 1u << 20 : 0;
  return real_create_list(context, device, &changed, list);
}

template <class Function>
std::uintptr_t replace(const Elf64_Sym *symbol, Function *&real, Function *planted) {
  real = reinterpret_cast<Function *>(symbol->st_value);
  return reinterpret_cast<std::uintptr_t>(planted);
}

} // namespace

EXPORT unsigned la_version(unsigned version) {
  return version;
}

EXPORT unsigned la_objopen(link_map *library, Lmid_t, std::uintptr_t *) {
  // Above Intel's driver the interposer has the loader's place.
  const bool is_loader = std::strstr(library->l_name, "libze_loader") ||
                         std::strstr(library->l_name, "/interposer.so");
  return is_loader ? LA_FLG_BINDTO : 0;
}

EXPORT std::uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned, std::uintptr_t *, std::uintptr_t *,
                                   unsigned *, const char *name) {
  if (std::strcmp(name, "zeCommandListAppendLaunchKernel") == 0)
    return replace(symbol, real_launch, launch);
  if (std::strcmp(name, "zeCommandListAppendLaunchKernelWithArguments") == 0)
    return replace(symbol, real_launch_with, launch_with);
  if (std::strcmp(name, "zeKernelSetArgumentValue") == 0)
    return replace(symbol, real_set_argument, set_argument);
  if (std::strcmp(name, "zeCommandListCreateImmediate") == 0)
    return replace(symbol, real_create_list, create_list);
  if (std::strcmp(name, "zeMemGetIpcHandle") == 0) // UMF looks it up as it starts
    unknown_call = reinterpret_cast<Result (*)()>(symbol->st_value);
  if (std::strcmp(name, "zeDeviceGetGlobalTimestamps") == 0)
    read_clock = reinterpret_cast<decltype(read_clock)>(symbol->st_value);
  if (std::strcmp(name, "zeEventQueryStatus") == 0)
    query_event = reinterpret_cast<decltype(query_event)>(symbol->st_value);
  return symbol->st_value;
}

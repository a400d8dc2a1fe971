// The loader and the driver. The version and the extensions claimed here pick the adapters' code:
// they are those of Intel's driver 26.27.
#include "../emulation/emulation.hpp"

#include <cstring>

namespace level_zero {
namespace {

constexpr uint32_t version(uint32_t major, uint32_t minor) {
  return major << 16 | minor;
}

constexpr uint32_t api_version = version(1, 15);
constexpr uint32_t driver_version = 1 << 24 | 15 << 16 | 39122;

constexpr const char *extensions[] = {
    "ZE_experimental_global_offset",
    "ZE_experimental_module_program",
    "ZE_experimental_event_pool_counter_based",
    "ZE_experimental_immediate_command_list_append",
    "ZE_extension_memory_free_policies",
    "ZE_extension_record_replay_graph",
};

Result list_driver(uint32_t *count, Handle *drivers) {
  return enumerate(1, count, drivers, [](Handle &driver, uint32_t) { driver = &the_driver; });
}

} // namespace

ZE_CALL zeLoaderInit() {
  return ZE_RESULT_SUCCESS;
}

// The adapters of runtime 2025.3 find no driver unless the loader has this call. A real loader
// drops the drivers that do not start, and says whether its tables must then be read again.
// These are the parameters of loader 1.18 and later, as the version below claims.
ZE_CALL zelLoaderDriverCheck(uint32_t, void *, void *, void *, bool *tables_changed, bool) {
  *tables_changed = false;
  return ZE_RESULT_SUCCESS;
}

// There is no tracing layer.
extern "C" __attribute__((visibility("default"))) Handle zeLoaderGetTracingHandle() {
  return nullptr;
}

ZE_CALL zelLoaderGetVersionsInternal(size_t *count, zel_component_version_t *components) {
  *count = 1;
  if (components)
    *components = {"loader", api_version, {1, 28, 0}};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zelLoaderTranslateHandleInternal(uint32_t, Handle handle, Handle *translated) {
  *translated = handle;
  return ZE_RESULT_SUCCESS;
}

// The adapters try for system management as they start, and do without it.
ZE_CALL zesInit(uint32_t) {
  return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

ZE_CALL zeInit(uint32_t) {
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeInitDrivers(uint32_t *count, Handle *drivers, void *) {
  return list_driver(count, drivers);
}

ZE_CALL zeDriverGet(uint32_t *count, Handle *drivers) {
  return list_driver(count, drivers);
}

ZE_CALL zeDriverGetApiVersion(Handle, uint32_t *found) {
  *found = api_version;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDriverGetProperties(Handle, ze_driver_properties_t *properties) {
  properties->driverVersion = driver_version;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDriverGetExtensionProperties(Handle, uint32_t *count,
                                       ze_driver_extension_properties_t *found) {
  return enumerate(std::size(extensions), count, found, [](auto &extension, uint32_t index) {
    std::strcpy(extension.name, extensions[index]);
    extension.version = version(1, 0);
  });
}

// The adapters ask for many optional functions, and go another way for each that is absent.
ZE_CALL zeDriverGetExtensionFunctionAddress(Handle, const char *name, void **function) {
  const bool known = std::strcmp(name, "zexCounterBasedEventCreate2") == 0;
  *function = known ? reinterpret_cast<void *>(zexCounterBasedEventCreate2) : nullptr;
  return known ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

extern "C" __attribute__((visibility("default"))) Handle zeDriverGetDefaultContext(Handle) {
  return &the_context;
}

ZE_CALL zeContextCreate(Handle, const void *, Handle *context) {
  return create(context);
}

ZE_CALL zeContextDestroy(Handle context) {
  return context == &the_context ? ZE_RESULT_SUCCESS : destroy(context);
}

} // namespace level_zero

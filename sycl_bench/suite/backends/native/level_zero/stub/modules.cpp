// Modules and kernels. SPIR-V is never compiled: it is read for its kernels' names and numbers of
// parameters.
#include "../emulation/emulation.hpp"

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

namespace level_zero {

struct Module {
  std::string spirv; // one module, or several that are linked, end to end
  std::map<std::string, size_t> parameter_counts; // by kernel name
  std::map<std::string, std::shared_ptr<void>> globals;
};

namespace {

// False unless `spirv` holds whole modules.
bool read_kernels(Module &module) {
  constexpr uint32_t magic = 0x07230203, header_words = 5;
  constexpr uint32_t op_entry_point = 15, op_function = 54, op_function_parameter = 55;

  // One more word, so that the last name always ends.
  const size_t size = module.spirv.size() / sizeof(uint32_t);
  std::vector<uint32_t> words(size + 1);
  std::memcpy(words.data(), module.spirv.data(), size * sizeof(uint32_t));
  if (size < header_words || words[0] != magic)
    return false;

  std::map<uint32_t, std::string> kernel_names; // by the id of their function
  size_t *parameters = nullptr;
  for (size_t at = 0; at < size;) {
    const bool is_header = words[at] == magic;
    const uint32_t length = is_header ? header_words : words[at] >> 16;
    const uint32_t operation = words[at] & 0xffff;
    if (length == 0 || at + length > size)
      return false;
    if (is_header) {
      kernel_names.clear();
    } else if (operation == op_entry_point && length > 3) {
      kernel_names[words[at + 2]] = reinterpret_cast<const char *>(&words[at + 3]);
    } else if (operation == op_function && length > 2) {
      const auto name = kernel_names.find(words[at + 2]);
      parameters =
          name == kernel_names.end() ? nullptr : &(module.parameter_counts[name->second] = 0);
    } else if (operation == op_function_parameter && parameters) {
      ++*parameters;
    }
    at += length;
  }
  return true;
}

// Answers a call that first gives a size, and then the bytes.
Result copy_out(const void *bytes, size_t size, size_t *size_out, void *out) {
  if (out)
    std::memcpy(out, bytes, size);
  *size_out = size;
  return ZE_RESULT_SUCCESS;
}

} // namespace

ZE_CALL zeModuleCreate(Handle, Handle, const ze_module_desc_t *source, Handle *module,
                       Handle *log) {
  if (log)
    create(log);
  Module read;
  const auto *program = static_cast<const ze_module_program_exp_desc_t *>(source->pNext);
  if (program && program->stype == ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXPERIMENTAL_DESC)
    for (uint32_t index = 0; index < program->count; ++index)
      read.spirv.append(on_host(program->pInputModules[index]), program->inputSizes[index]);
  else
    read.spirv.append(on_host(source->pInputModule), source->inputSize);
  return read_kernels(read) ? create(module, std::move(read))
                            : ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
}

ZE_CALL zeModuleDestroy(Handle module) {
  return destroy<Module>(module);
}

ZE_CALL zeModuleGetProperties(Module *, ze_module_properties_t *properties) {
  properties->flags = 0; // it imports nothing
  return ZE_RESULT_SUCCESS;
}

// The runtime's kernel cache hands this back to zeModuleCreate, so it is the SPIR-V itself.
ZE_CALL zeModuleGetNativeBinary(Module *module, size_t *size, uint8_t *binary) {
  return copy_out(module->spirv.data(), module->spirv.size(), size, binary);
}

ZE_CALL zeModuleGetKernelNames(Module *module, uint32_t *count, const char **names) {
  const auto &kernels = module->parameter_counts;
  return enumerate(kernels.size(), count, names, [&](const char *&name, uint32_t index) {
    name = std::next(kernels.begin(), index)->first.c_str();
  });
}

// Types are not read, so every variable gets the same ample room. Untouched pages cost nothing.
ZE_CALL zeModuleGetGlobalPointer(Module *module, const char *name, size_t *bytes, void **memory) {
  constexpr size_t room_bytes = 64 << 20;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::shared_ptr<void> &global = module->globals[name];
  if (!global)
    global.reset(std::calloc(room_bytes, 1), std::free);
  if (bytes)
    *bytes = room_bytes;
  if (memory)
    *memory = global.get();
  return global ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

ZE_CALL zeModuleBuildLogGetString(Handle, size_t *size, char *text) {
  return copy_out("", 1, size, text);
}

ZE_CALL zeKernelCreate(Module *module, const ze_kernel_desc_t *wanted, Handle *kernel) {
  const auto found = module->parameter_counts.find(wanted->pKernelName);
  if (found == module->parameter_counts.end())
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  return create(kernel, make_kernel(found->first, found->second));
}

ZE_CALL zeKernelGetName(Kernel *kernel, size_t *size, char *name) {
  return copy_out(kernel->name.c_str(), kernel->name.size() + 1, size, name);
}

ZE_CALL zeKernelGetProperties(Kernel *kernel, ze_kernel_properties_t *properties) {
  properties->numKernelArgs = kernel->arguments.size();
  properties->maxSubgroupSize = 32;
  properties->maxNumSubgroups = 32;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSuggestGroupSize(Kernel *, uint32_t items_x, uint32_t, uint32_t, uint32_t *x,
                                 uint32_t *y, uint32_t *z) {
  note_call(__func__);
  for (*x = 256; items_x % *x != 0;)
    *x /= 2;
  *y = *z = 1;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSuggestMaxCooperativeGroupCount(Kernel *, uint32_t *groups) {
  *groups = 20; // one for each subslice
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero

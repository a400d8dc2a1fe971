// Modules. SPIR-V is never compiled: it is read for its kernels' names and numbers of parameters.
#include "stub.hpp"

#include <cstring>
#include <map>

namespace level_zero {

struct Module {
  std::string spirv;
  std::map<std::string, size_t> parameter_counts; // by kernel name
};

namespace {

// False unless `spirv` is a whole module.
bool read_kernels(Module &module) {
  constexpr uint32_t magic = 0x07230203, header_words = 5;
  constexpr uint32_t op_entry_point = 15, op_function = 54, op_function_parameter = 55;

  // One more word, so that the last name always ends.
  const size_t size = module.spirv.size() / sizeof(uint32_t);
  std::vector<uint32_t> words(size + 1);
  std::memcpy(words.data(), module.spirv.data(), size * sizeof(uint32_t));
  if (size < header_words || words[0] != magic)
    return false;

  std::map<std::string, uint32_t> function_of;
  std::map<uint32_t, size_t> parameters_of;
  uint32_t function = 0;
  for (size_t at = header_words; at < size;) {
    const uint32_t length = words[at] >> 16, operation = words[at] & 0xffff;
    if (length == 0 || at + length > size)
      return false;
    if (operation == op_entry_point && length > 3)
      function_of[reinterpret_cast<const char *>(&words[at + 3])] = words[at + 2];
    else if (operation == op_function && length > 2)
      function = words[at + 2];
    else if (operation == op_function_parameter)
      ++parameters_of[function];
    at += length;
  }
  for (const auto &[name, id] : function_of)
    module.parameter_counts[name] = parameters_of[id];
  return true;
}

// By the names of the committed SPIR-V, and by those that a SYCL compiler gives the same kernels.
Kernel::Kind kind_of(const std::string &name) {
  const auto has = [&](const char *part) { return name.find(part) != std::string::npos; };
  if (has("ZTS5GroupILi") || has("ZTS5RangeILi") || has("ZTS4TaskILi") ||
      has("10sycl_bench10count_with"))
    return Kernel::Kind::counting;
  if (has("ZTS11LocalKernel"))
    return Kernel::Kind::local;
  if (has("__usmfillIhE") || has("7handler4fillIhE"))
    return Kernel::Kind::fill;
  return Kernel::Kind::other;
}

// Answers a call that first gives a size, and then the bytes.
Result copy_out(const void *bytes, size_t size, size_t *size_out, void *out) {
  if (out)
    std::memcpy(out, bytes, size);
  *size_out = size;
  return ZE_RESULT_SUCCESS;
}

} // namespace

ZE_CALL zeModuleCreate(Handle, Handle, const ze_module_desc_t *source, Module **module,
                       Handle *log) {
  if (log)
    create_handle(log);
  const uint8_t *code = source->pInputModule;
  size_t bytes = source->inputSize;
  const auto *program = static_cast<const ze_module_program_exp_desc_t *>(source->pNext);
  if (program && program->stype == ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXPERIMENTAL_DESC) {
    if (program->count != 1)
      return unsupported("zeModuleCreate of several modules");
    code = program->pInputModules[0];
    bytes = program->inputSizes[0];
  }
  Module read{{code, code + bytes}, {}};
  if (!read_kernels(read))
    return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
  *module = new Module(std::move(read));
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeModuleDestroy(Module *module) {
  delete module;
  return ZE_RESULT_SUCCESS;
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

ZE_CALL zeModuleBuildLogGetString(Handle, size_t *size, char *text) {
  return copy_out("", 1, size, text);
}

ZE_CALL zeModuleBuildLogDestroy(Handle log) {
  return destroy_handle(log);
}

ZE_CALL zeKernelCreate(Module *module, const ze_kernel_desc_t *wanted, Kernel **kernel) {
  const auto found = module->parameter_counts.find(wanted->pKernelName);
  if (found == module->parameter_counts.end())
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  const auto &[name, parameters] = *found;
  *kernel = new Kernel{name, kind_of(name), std::vector<uint64_t>(parameters)};
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelGetName(Kernel *kernel, size_t *size, char *name) {
  return copy_out(kernel->name.c_str(), kernel->name.size() + 1, size, name);
}

} // namespace level_zero

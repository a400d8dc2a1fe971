// Our kernels, registered with the runtime through its private interface.
//
// The direct path takes a C++ kernel object, whose name, layout and device code a SYCL compiler
// supplies. PyPI has no such compiler, so this file supplies them by hand: `Described` stands in
// for the integration header, and `register_image` for the offload wrapper. Everything else uses
// the public API. Nothing here is checked by the runtime: a wrong offset or layout is a segfault,
// which is why each runtime is first tried in a worker. Under -fsycl none of it is used.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

extern "C" void __sycl_register_lib(void *images);

namespace sycl_bench {

using Parameter = sycl::detail::kernel_param_desc_t;

constexpr Parameter pointer_at(int offset) {
  return {sycl::detail::kernel_param_kind_t::kind_pointer, sizeof(void *), offset};
}

constexpr Parameter value_at(int offset, int size_bytes) {
  return {sycl::detail::kernel_param_kind_t::kind_std_layout, size_bytes, offset};
}

// The layout of a kernel object that holds one pointer and then 32-bit integers.
template <int Count>
struct PointerThenIntegers {
  static constexpr unsigned count = Count;
  static constexpr Parameter at(int index) {
    return index == 0 ? pointer_at(0) : value_at(4 + 4 * index, 4);
  }
};

template <class Layout, long Bytes>
struct Described {
  static constexpr unsigned getNumParams() { return Layout::count; }
  static constexpr Parameter getParamDesc(int index) { return Layout::at(index); }
  static constexpr bool isESIMD() { return false; }
  static constexpr const char *getFileName() { return ""; }
  static constexpr const char *getFunctionName() { return ""; }
  static constexpr unsigned getLineNumber() { return 0; }
  static constexpr unsigned getColumnNumber() { return 0; }
  static constexpr long getKernelSize() { return Bytes; }
};

#ifdef SYCL_LANGUAGE_VERSION
#define DESCRIBE_NAMED_KERNEL(Name, bytes, Layout, name) static_assert(true)
#else
#define DESCRIBE_NAMED_KERNEL(Name, bytes, Layout, name)                                           \
  template <>                                                                                      \
  struct sycl::detail::KernelInfo<Name> : sycl_bench::Described<Layout, bytes> {                   \
    static constexpr const char *getName() { return name; }                                        \
  }
#endif

// For a kernel whose type is its name.
#define DESCRIBE_KERNEL(Kernel, Layout, name)                                                      \
  DESCRIBE_NAMED_KERNEL(Kernel, sizeof(Kernel), Layout, name)

// The kernel that sycl/handler.hpp launches for a fill of bytes on some backends. It is a lambda
// that captures the pointer and then the pattern.
struct FillLayout {
  static constexpr unsigned count = 2;
  static constexpr Parameter at(int index) { return index == 0 ? pointer_at(0) : value_at(8, 1); }
};
#define FILL_NAME "_ZTS9__usmfillIhE"
#define DESCRIBE_FILL_KERNEL                                                                       \
  DESCRIBE_NAMED_KERNEL(::__usmfill<unsigned char>, 16, sycl_bench::FillLayout, FILL_NAME)

// A device_global that is not bound to one image, by the name that device_global_map knows.
struct DeviceGlobal {
  const char *name;
  std::uint32_t size_bytes;
};

// Hands SPIR-V to the runtime, which points into the descriptors until the process ends.
// They mirror sycl/source/detail/compiler.hpp in intel/llvm.
inline void register_image(std::string spirv, std::vector<std::string> kernel_names,
                           std::optional<DeviceGlobal> global = {}) {
  struct Entry {
    void *address = nullptr;
    const char *name = nullptr;
    std::size_t size = 0;
    std::int32_t flags = 0, reserved = 0;
  };
  struct GlobalFacts {
    std::uint64_t size_bits = 64;
    std::uint32_t variable_bytes = 0, is_bound_to_image = 0;
  };
  struct Property {
    const char *name = nullptr;
    GlobalFacts *value = nullptr;
    std::uint32_t type_bytes = 2;
    std::uint64_t size = sizeof(GlobalFacts);
  };
  struct PropertySet {
    const char *name = "SYCL/device globals";
    Property *begin = nullptr, *end = nullptr;
  };
  struct Image {
    std::uint16_t version = __LIBSYCL_MAJOR_VERSION < 9 ? 1 : 3;
    std::uint8_t kind_sycl = 4, format_spirv = 2;
    const char *target = "spir64", *compile_options = "", *link_options = "";
#if __LIBSYCL_MAJOR_VERSION < 9
    const char *manifest_begin = nullptr, *manifest_end = nullptr;
#endif
    const char *code_begin = nullptr, *code_end = nullptr;
    Entry *entries_begin = nullptr, *entries_end = nullptr;
    void *properties_begin = nullptr, *properties_end = nullptr;
  };
  struct List {
    std::uint16_t version = 1, count = 1;
    Image *images = nullptr;
    void *host_entries_begin = nullptr, *host_entries_end = nullptr;
  };
  struct Kept {
    std::string spirv;
    std::vector<std::string> names;
    std::vector<Entry> entries{};
    GlobalFacts facts{};
    Property property{};
    PropertySet properties{};
    Image image{};
    List list{};
  };

  Kept &kept = *new Kept{std::move(spirv), std::move(kernel_names)};
  for (const std::string &name : kept.names)
    kept.entries.emplace_back().name = name.c_str();
  kept.image.code_begin = kept.spirv.data();
  kept.image.code_end = kept.spirv.data() + kept.spirv.size();
  kept.image.entries_begin = kept.entries.data();
  kept.image.entries_end = kept.entries.data() + kept.entries.size();
  if (global) {
    kept.facts.variable_bytes = global->size_bytes;
    kept.property.name = global->name;
    kept.property.value = &kept.facts;
    kept.properties.begin = &kept.property;
    kept.properties.end = &kept.property + 1;
    kept.image.properties_begin = &kept.properties;
    kept.image.properties_end = &kept.properties + 1;
  }
  kept.list.images = &kept.image;
  __sycl_register_lib(&kept.list);
}

} // namespace sycl_bench

// The size and the direction of a copy. Like witnesses.cpp, it relies on libsycl's private names.
#include "profile.hpp"

namespace profile {
namespace {

// Of sycl::detail::CGType.
constexpr std::uint8_t buffer_to_pointer = 2, pointer_to_buffer = 3, buffer_to_buffer = 4;

void see_copy(Word to, Word from, Word bytes) {
  if (current_call && current_call->submits())
    current_call->copy = {to, from, bytes};
}

// sycl::usm::alloc lists host, device, shared and unknown, which is ordinary host memory.
Memory memory_at(Word address, const SharedPointer &context) {
  using Query = int(Word, const void *);
  // From some release on, the public function is inlined and takes the context's implementation.
  static Lazy<Query, optional_function> inner(SYCL
                                              "6detail16get_pointer_typeEPKvRNS1_12context_implE");
  static Lazy<Query, optional_function> outer(SYCL "16get_pointer_typeEPKvRKNS0_7contextE");
  static std::atomic<bool> lacks_inner;
  if (address == on_device)
    return Memory::device;
  lacks_inner = lacks_inner || !*inner;
  if (!address || (lacks_inner && !*outer))
    return Memory::unknown;
  const int kind = lacks_inner ? (*outer)(address, &context) : (*inner)(address, context.object);
  return kind == 1 ? Memory::device : kind == 2 ? Memory::shared : Memory::host;
}

} // namespace

void see_accessor(Call &call, const void *accessor) {
  static Lazy<const Word *(const void *)> range(
      "_ZNK4sycl3_V16detail16AccessorBaseHost14getAccessRangeEv");
  static Lazy<unsigned(const void *)> element(
      "_ZNK4sycl3_V16detail16AccessorBaseHost11getElemSizeEv");
  const Word *sizes = (*range)(accessor);
  const Word bytes = sizes[0] * sizes[1] * sizes[2] * (*element)(accessor);
  // A copy's destination may be larger than its source.
  if (!call.accessor_bytes || bytes < call.accessor_bytes)
    call.accessor_bytes = bytes;
}

void find_direction(Call &call) {
  static Lazy<void(SharedPointer *, const void *)> context_of("_ZNK4sycl3_V15queue11get_contextEv");
  Copy &copy = call.copy;
  if (call.command_type >= buffer_to_pointer && call.command_type <= buffer_to_buffer) {
    copy.bytes = call.accessor_bytes;
    copy.source = call.command_type == pointer_to_buffer ? Memory::unknown : Memory::buffer;
    copy.destination = call.command_type == buffer_to_pointer ? Memory::unknown : Memory::buffer;
  } else if (copy.bytes && call.queue && kernel_name_offset) {
    SharedPointer context;
    (*context_of)(&context, call.queue);
    copy.source = memory_at(copy.from, context);
    copy.destination = memory_at(copy.to, context);
    --context.count->uses; // The queue holds it too.
  }
}

// A command group's copies. The first word is the handler.
#define DEFINE(function, name, ...)                                                                \
  EXPORT Function function __asm__(name);                                                          \
  Word function(TEN_WORDS) {                                                                       \
    static Lazy<Function> real(name);                                                              \
    see_copy(__VA_ARGS__);                                                                         \
    return (*real)(a, b, c, d, e, f, g, h, i, j);                                                  \
  }
#define COPY(name, ...) DEFINE(NUMBERED(copy_, __COUNTER__), SYCL "7handler" name, __VA_ARGS__)

COPY("6memcpyEPvPKvm", b, c, d)
COPY("24ext_oneapi_memcpy2d_implEPvmPKvmmm", b, d, (f * g))
COPY("20memcpyToDeviceGlobalEPKvS3_bmm", on_device, c, e)
COPY("22memcpyFromDeviceGlobalEPvPKvbmm", b, on_device, e)

} // namespace profile

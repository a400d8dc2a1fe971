// Every call that the adapters can name, and that no other file of the stub defines.
//
// The build lists the names from the adapters' own libraries, in TABLE_CALLS and OTHER_CALLS.
#include "../emulation/emulation.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

namespace level_zero {
namespace {

std::mutex mutex;
std::string &unreported = *new std::string; // never destroyed: adapters call in as they unload

} // namespace

Result unsupported(const char *call) {
  const std::lock_guard lock(mutex);
  if ((unreported + ",").find(std::string(call) + ",") == std::string::npos) {
    unreported += (unreported.empty() ? "" : ", ") + std::string(call);
    // The adapter may not survive the refusal, and a dead worker's last output is reported.
    std::fprintf(stderr, "the stub driver does not support %s\n", call);
  }
  return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

// The names of those calls since it was last asked, with commas between.
extern "C" __attribute__((visibility("default"))) const char *sycl_bench_stub_unsupported() {
  static std::string &reported = *new std::string;
  const std::lock_guard lock(mutex);
  reported = std::exchange(unreported, "");
  return reported.c_str();
}

#define FALLBACK extern "C" __attribute__((weak, visibility("default"))) Result

// The part of the loader that is linked into an adapter insists on asking for its tables. It leaves
// them unused, and looks each function up by name.
#define CALL(name)                                                                                 \
  FALLBACK name() {                                                                                \
    return ZE_RESULT_SUCCESS;                                                                      \
  }
TABLE_CALLS
#undef CALL

#define CALL(name)                                                                                 \
  FALLBACK name() {                                                                                \
    return unsupported(#name);                                                                     \
  }
OTHER_CALLS

} // namespace level_zero

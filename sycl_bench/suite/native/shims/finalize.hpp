// Interposes sycl::handler::finalize(), calling before_finalize() ahead of the real one.
#pragma once

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>

#define FINALIZE "_ZN4sycl3_V17handler8finalizeEv"

void before_finalize();

// dpctl loads libsycl privately, where RTLD_NEXT does not reach.
inline void *find_finalize() {
  if (void *next = dlsym(RTLD_NEXT, FINALIZE))
    return next;
  const char *path = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info *library, std::size_t, void *found) -> int {
        if (!std::strstr(library->dlpi_name, "/libsycl.so"))
          return 0;
        *static_cast<const char **>(found) = library->dlpi_name;
        return 1;
      },
      &path);
  if (!path)
    std::abort();
  return dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), FINALIZE);
}

// The result's type differs between releases, but each returns it through a hidden first argument.
__attribute__((visibility("default"))) void *finalize(void *, void *) __asm__(FINALIZE);

void *finalize(void *result, void *handler) {
  static const auto real = reinterpret_cast<void *(*)(void *, void *)>(find_finalize());
  before_finalize();
  return real(result, handler);
}

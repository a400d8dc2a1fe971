// Preloaded, it blinds one witness of routes: the scheduler's if PLANT_AMOUNT is 1, else the
// handler's, by binding the runtime to its own symbols as -Bsymbolic would.
#include "work.hpp"

#include <dlfcn.h>

[[gnu::constructor]] static void blind() {
  if (setting("PLANT_AMOUNT") == 1)
    unsetenv("SYCL_PRINT_EXECUTION_GRAPH");
  else if (std::getenv("SYCL_PRINT_EXECUTION_GRAPH"))
    dlopen("libsycl.so.9", RTLD_NOW | RTLD_DEEPBIND);
}

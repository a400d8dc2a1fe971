// Preloaded, it adds PLANT_AMOUNT steps of work to handler::finalize: a slower runtime.
#include "../../sycl_bench/suite/native/shims/finalize.hpp"
#include "work.hpp"

static const long steps = setting("PLANT_AMOUNT");

void before_finalize() {
  work(steps);
}

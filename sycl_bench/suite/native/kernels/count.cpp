// `make kernels` compiles this to spirv/count_N.spv, for 1 to 32 ARGUMENTS and for 80.
// fewer_arguments.hpp derives those between.
#include "count.hpp"

template <int>
class Group;
template <int>
class Range;
template <int>
class Task;

void entry_points(sycl::handler &cgh, sycl_bench::Tally *tally) {
  using sycl_bench::count_kernel;
  cgh.parallel_for<Group<ARGUMENTS>>(sycl::nd_range<1>{1, 1},
                                     count_kernel<sycl::nd_item<1>>(tally));
  cgh.parallel_for<Range<ARGUMENTS>>(sycl::range<1>{1}, count_kernel<sycl::item<1>>(tally));
  cgh.single_task<Task<ARGUMENTS>>(count_kernel<void>(tally));
}

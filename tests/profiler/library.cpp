// A user's shared library, for a SYCL compiler. A comment that ends a line names it for the tests.
#include <sycl/sycl.hpp>

static const sycl::nd_range<1> grid{16, 16};

template <class Name, class Body>
void launch(sycl::queue &queue, Body body) {
  queue.submit([&](sycl::handler &cgh) { cgh.parallel_for<Name>(grid, body); }); // helper
}

template <class Number>
void clear(sycl::queue &queue, Number *x) {
  queue.parallel_for(sycl::range<1>(4099), [=](sycl::id<1> index) { x[index] = 0; }); // rounded
}

void compute() {
  sycl::queue queue{sycl::property::queue::in_order{}};
  float *x = sycl::malloc_shared<float>(4099, queue);
  const auto tiled = [&](sycl::handler &cgh) {
    sycl::local_accessor<float> tile(16, cgh);
    cgh.parallel_for<class Tiled>(grid, [=](sycl::nd_item<1>) { tile[0] = *x; });
  };
  const auto printing = [](sycl::handler &cgh) {
    sycl::stream out(64, 16, cgh);
    cgh.single_task<class Print>([=] { out << ""; });
  };
  const auto sum = sycl::reduction(x, sycl::plus<>());
  for (int step = 0; step < 1000; ++step) {
    clear(queue, x);
    launch<class Add>(queue, [=](sycl::nd_item<1>) { *x += 1; });     // add
    launch<class Scale>(queue, [=](sycl::nd_item<1>) { *x *= .5f; }); // scale
    queue.submit(tiled);                                              // tiled
  }
  const auto add_one = [](sycl::nd_item<1>, auto &total) { total += 1; };
  queue.parallel_for<class Sum>(grid, sum, add_one); // sum
  queue.submit(printing);                            // stream
  queue.wait();
}

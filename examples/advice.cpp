// Each change that `sycl-bench profile` advises for C++, before and after. Build it with
//   icpx -fsycl -O2 -g -I sycl_bench/native/include examples/advice.cpp -o advice
// and compare `sycl-bench profile --region before -- ./advice use_usm` with `--region after`.
// On runtime 2025.3, launch_directly is advised as newer_runtime.
#include <sycl/sycl.hpp>
#include <sycl_bench_region.hpp>

#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <string>

constexpr int steps = 300, size = 1024;
const sycl::nd_range<1> grid{size, 64};

struct Data {
  sycl::queue queue{sycl::property::queue::in_order{}};
  sycl::queue unordered{queue.get_context(), queue.get_device()};
  int *x = sycl::malloc_shared<int>(size, queue), *y = sycl::malloc_shared<int>(size, queue);
  sycl::buffer<int> buffer{size};
};

struct Increment {
  int *x;
  void operator()(sycl::nd_item<1> item) const { ++x[item.get_global_id(0)]; }
};

// A step that holds this lock keeps its host task pending, as slow output would.
std::mutex log_mutex;
int logged_steps;
const auto write_log = [] {
  const std::lock_guard lock(log_mutex);
  ++logged_steps;
};

void launch_directly(Data &data, bool followed) {
  if (followed)
    data.queue.parallel_for(grid, Increment{data.x});
  else
    data.queue.submit([&](sycl::handler &cgh) { cgh.parallel_for(grid, Increment{data.x}); });
}

void use_usm(Data &data, bool followed) {
  if (followed) {
    data.queue.parallel_for(grid, Increment{data.x});
    return;
  }
  data.queue.submit([&](sycl::handler &cgh) {
    sycl::accessor x(data.buffer, cgh);
    cgh.parallel_for(grid, [=](sycl::nd_item<1> item) { ++x[item.get_global_id(0)]; });
  });
}

void call_the_queue(Data &data, bool followed) {
  if (followed)
    data.queue.memcpy(data.y, data.x, sizeof(int));
  else
    data.queue.submit([&](sycl::handler &cgh) { cgh.memcpy(data.y, data.x, sizeof(int)); });
}

void replace_fill(Data &data, bool followed) {
  if (followed)
    data.queue.memset(data.x, 0, size * sizeof(int));
  else
    data.queue.fill(data.x, 0, size);
}

void reduce_in_kernel(Data &data, bool followed) {
  int *x = data.x, *sum = data.y;
  if (!followed) {
    const sycl::property::reduction::initialize_to_identity from_zero;
    data.queue.parallel_for(sycl::range<1>(size), sycl::reduction(sum, sycl::plus<>(), from_zero),
                            [=](sycl::id<1> index, auto &total) { total += x[index]; });
    return;
  }
  data.queue.memset(sum, 0, sizeof(int));
  data.queue.parallel_for(grid, [=](sycl::nd_item<1> item) {
    const int value = x[item.get_global_id(0)];
    const int part = sycl::reduce_over_group(item.get_group(), value, sycl::plus<>());
    if (item.get_group().leader())
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*sum) += part;
  });
}

void drop_host_tasks(Data &data, bool followed) {
  data.unordered.parallel_for(grid, Increment{data.x});
  if (followed)
    write_log();
  else
    data.unordered.submit([](sycl::handler &cgh) { cgh.host_task(write_log); });
}

void out_of_order_queue(Data &data, bool followed) {
  const std::lock_guard lock(log_mutex);
  sycl::queue &queue = followed ? data.unordered : data.queue;
  queue.submit([](sycl::handler &cgh) { cgh.host_task(write_log); });
  queue.parallel_for(grid, Increment{data.x});
}

void no_host_task_ahead(Data &data, bool followed) {
  const std::lock_guard lock(log_mutex);
  const auto logged = data.unordered.submit([](sycl::handler &cgh) { cgh.host_task(write_log); });
  if (followed)
    data.unordered.parallel_for(grid, Increment{data.x});
  else
    data.unordered.parallel_for(grid, logged, Increment{data.x});
}

void wait_less(Data &data, bool followed) {
  data.queue.parallel_for(grid, Increment{data.x});
  if (!followed)
    data.queue.wait();
}

int main(int count, char **arguments) {
  const std::map<std::string, std::function<void(Data &, bool)>> changes = {
      {"launch_directly", launch_directly},
      {"use_usm", use_usm},
      {"call_the_queue", call_the_queue},
      {"replace_fill", replace_fill},
      {"reduce_in_kernel", reduce_in_kernel},
      {"drop_host_tasks", drop_host_tasks},
      {"out_of_order_queue", out_of_order_queue},
      {"no_host_task_ahead", no_host_task_ahead},
      {"wait_less", wait_less},
  };
  if (count != 2 || !changes.count(arguments[1])) {
    for (const auto &[name, step] : changes)
      std::cerr << arguments[0] << ' ' << name << '\n';
    return 2;
  }
  Data data;
  for (const bool followed : {false, true}) {
    const auto run = [&](int times) {
      for (int step = 0; step < times; ++step)
        changes.at(arguments[1])(data, followed);
      data.queue.wait();
      data.unordered.wait();
    };
    run(1); // compiles
    const sycl_bench::Region region(followed ? "after" : "before");
    run(steps);
  }
}

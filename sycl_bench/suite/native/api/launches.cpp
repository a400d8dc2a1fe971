// Every way to launch a kernel, a graph or a host task.
#include "calls.hpp"

#include <atomic>
#include <thread>

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((oneapi::nd_range_kernel<1>))
void count_groups(Tally *tally, std::uint32_t one) {
  count_launch(tally, one);
}
DESCRIBE_FREE_FUNCTION(count_groups, GROUP_NAME);

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((oneapi::single_task_kernel))
void count_task(Tally *tally, std::uint32_t one) {
  count_launch(tally, one);
}
DESCRIBE_FREE_FUNCTION(count_task, TASK_NAME);

// The queue's launches with properties are deprecated, and still public.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

namespace intel = sycl::ext::intel::experimental;
using oneapi::kernel_function;
using oneapi::launch_config;
using Graph = oneapi::command_graph<oneapi::graph_state::executable>;

// A SYCL compiler wants a kernel type for each list of properties, which its argument's type gives.
template <class Item, class Integer = int>
auto distinct_kernel(Tally *tally) {
#ifdef SYCL_LANGUAGE_VERSION
  return count_with<Item>(tally, Integer{1});
#else
  return count_kernel<Item>(tally);
#endif
}
template <class Item, class Integer = int>
using Distinct = decltype(distinct_kernel<Item, Integer>(nullptr));

struct Operands : CallTable {
  using CallTable::CallTable;

  void launched(Batch &batch) {
    counter.expect_over_turn(batch, batch.count, [&] { time(batch); });
  }
  void replayed(Batch &batch) { launched(batch); }
  void ran_by_driver(Batch &batch) { ran_on_host(batch); }
  void ran_on_host(Batch &batch) {
    time(batch);
    host_submissions += batch.count;
    // Up to release 2026.0, an in-order queue's wait can return before an eventless host task runs.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (host_runs < host_submissions && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    expect(host_runs, host_submissions, "host tasks ran");
  }

  // The counting kernel takes no notice of its range, so it serves every launch of a sycl::kernel.
  const sycl::kernel &object() { return built ? *built : built.emplace(counter.built()); }

  Graph &graph() {
    if (!finalized) {
      need(sycl::aspect::ext_oneapi_limited_graph, "graphs");
      oneapi::command_graph recorded(queue.get_context(), queue.get_device());
      recorded.add(command_group());
      finalized = recorded.finalize();
    }
    return *finalized;
  }

  struct PlainGroup {
    const Operands &operands;
    void operator()(sycl::handler &cgh) const {
      cgh.parallel_for(operands.groups, operands.kernel);
    }
  };
  PlainGroup command_group() const { return {*this}; }
  auto with_accessor() {
    return [this](sycl::handler &cgh) {
      const sycl::accessor unused(buffer, cgh, sycl::read_write);
      cgh.parallel_for(groups, kernel);
    };
  }
  auto with_event() {
    return [this, &earlier = event()](sycl::handler &cgh) {
      cgh.depends_on(earlier);
      cgh.parallel_for(groups, kernel);
    };
  }
  auto with_events() {
    return [this, &earlier = events()](sycl::handler &cgh) {
      cgh.depends_on(earlier);
      cgh.parallel_for(groups, kernel);
    };
  }
  auto with_range() {
    return [this](sycl::handler &cgh) { cgh.parallel_for(items, item_kernel); };
  }
  auto with_task() {
    return [this](sycl::handler &cgh) { cgh.single_task(task); };
  }
  auto with_function() {
    return [this](sycl::handler &cgh) {
      oneapi::nd_launch(cgh, groups, kernel_function<count_groups>, tally, 1u);
    };
  }
  auto with_object() {
    return [this](sycl::handler &cgh) { oneapi::nd_launch(cgh, groups, object(), tally, 1u); };
  }
  auto with_group_memory() {
    return
        [this](sycl::handler &cgh) { cgh.parallel_for(groups, ThroughGroupMemory{tally, {cgh}}); };
  }
  auto with_graph() {
    return [&replay = graph()](sycl::handler &cgh) { cgh.ext_oneapi_graph(replay); };
  }
  auto on_host() {
    return [this] { ++host_runs; };
  }
  auto with_host_task() {
    return [this](sycl::handler &cgh) { cgh.host_task(on_host()); };
  }
  auto with_native_command() {
    return [this](sycl::handler &cgh) {
      cgh.ext_codeplay_enqueue_native_command([this](sycl::interop_handle) { ++host_runs; });
    };
  }
  static auto cache() { return oneapi::properties{intel::cache_config{intel::large_slm}}; }
  static auto low_power() {
    return oneapi::properties{oneapi::event_mode{oneapi::event_mode_enum::low_power}};
  }
  static auto scratch() { return oneapi::properties{oneapi::work_group_scratch_size{64}}; }
  auto raw_one() const { return oneapi::raw_kernel_arg(&one, sizeof one); }

  Tally *const tally = counter.tally();
  const std::uint32_t one = 1;
  const sycl::nd_range<1> groups{1, 1};
  const sycl::range<1> items{1};
  const GroupKernel kernel = count_kernel<sycl::nd_item<1>>(tally);
  const RangeKernel item_kernel = count_kernel<sycl::item<1>>(tally);
  const TaskKernel task = count_kernel<void>(tally);
  const Distinct<sycl::nd_item<1>> tuned = distinct_kernel<sycl::nd_item<1>>(tally);
  const Distinct<sycl::item<1>> tuned_item = distinct_kernel<sycl::item<1>>(tally);
  const Distinct<void> tuned_task = distinct_kernel<void>(tally);
  const Distinct<sycl::nd_item<1>, char32_t> with_scratch =
      distinct_kernel<sycl::nd_item<1>, char32_t>(tally);
  sycl::buffer<int> buffer{1};
  std::optional<sycl::kernel> built;
  std::optional<Graph> finalized;
  std::atomic<std::size_t> host_runs{0};
  std::size_t host_submissions = 1; // the trial
};

struct Launches : Operands {
  using Operands::Operands;

  // clang-format off
  void list() {
    GROUP("Launch over an nd-range", launched);
    CALL("queue.parallel_for", q.parallel_for(groups, kernel));
    CALL("oneapi::nd_launch", oneapi::nd_launch(q, groups, kernel));
    CALL("oneapi::nd_launch/config", oneapi::nd_launch(q, launch_config{groups}, kernel));
    CALL("khr::launch_grouped", khr::launch_grouped(q, items, items, kernel));
    CALL("oneapi::nd_launch/free-function", oneapi::nd_launch(q, groups, kernel_function<count_groups>, tally, 1u));
    CALL("oneapi::nd_launch/config-free-function", oneapi::nd_launch(q, launch_config{groups}, kernel_function<count_groups>, tally, 1u));
    CALL("queue.submit", q.submit(command_group()));
    CALL("oneapi::submit", oneapi::submit(q, command_group()));
    CALL("oneapi::submit_with_event", oneapi::submit_with_event(q, command_group()));
    CALL("khr::submit", khr::submit(q, command_group()));
    CALL("khr::submit_tracked", khr::submit_tracked(q, command_group()));
    CALL("queue.submit/free-function", q.submit(with_function()));
    CALL("queue.submit/accessor", q.submit(with_accessor()));
    CALL("oneapi::submit/accessor", oneapi::submit(q, with_accessor()));

    GROUP("Launch over an nd-range, after events", launched);
    CALL("queue.parallel_for/event", q.parallel_for(groups, event(), kernel));
    CALL("queue.parallel_for/events", q.parallel_for(groups, events(), kernel));
    CALL("queue.submit/event", q.submit(with_event()));
    CALL("queue.submit/events", q.submit(with_events()));
    CALL("oneapi::submit/event", oneapi::submit(q, with_event()));

    GROUP("Launch with a kernel_handler", launched);
    CALL("queue.parallel_for/kernel-handler", q.parallel_for(groups, WithKernelHandler{tally}));
    CALL("oneapi::nd_launch/kernel-handler", oneapi::nd_launch(q, groups, WithKernelHandler{tally}));
    CALL("khr::launch_grouped/kernel-handler", khr::launch_grouped(q, items, items, WithKernelHandler{tally}));

    GROUP("Launch with a low-power event", launched);
    CALL("oneapi::submit_with_event/properties", oneapi::submit_with_event(q, low_power(), command_group()));

    GROUP("Launch over an nd-range, with a launch property", launched);
    CALL("queue.parallel_for/properties", q.parallel_for(groups, cache(), tuned));
    CALL("oneapi::nd_launch/properties", oneapi::nd_launch(q, launch_config{groups, cache()}, tuned));

    GROUP("Launch with work-group memory", launched);
    CALL("oneapi::nd_launch/scratch-memory", oneapi::nd_launch(q, launch_config{groups, scratch()}, with_scratch));
    CALL("queue.submit/work-group-memory", q.submit(with_group_memory()));
    CALL("oneapi::submit/work-group-memory", oneapi::submit(q, with_group_memory()));

    GROUP("Launch over a range", launched);
    CALL("queue.parallel_for/range", q.parallel_for(items, item_kernel));
    CALL("oneapi::parallel_for", oneapi::parallel_for(q, items, item_kernel));
    CALL("oneapi::parallel_for/config", oneapi::parallel_for(q, launch_config{items}, item_kernel));
    CALL("khr::launch", khr::launch(q, items, item_kernel));
    CALL("queue.submit/range", q.submit(with_range()));
    CALL("oneapi::submit/range", oneapi::submit(q, with_range()));

    GROUP("Launch over a range, after events", launched);
    CALL("queue.parallel_for/range-event", q.parallel_for(items, event(), item_kernel));
    CALL("queue.parallel_for/range-events", q.parallel_for(items, events(), item_kernel));

    GROUP("Launch over a range, with a launch property", launched);
    CALL("queue.parallel_for/range-properties", q.parallel_for(items, cache(), tuned_item));
    CALL("oneapi::parallel_for/properties", oneapi::parallel_for(q, launch_config{items, cache()}, tuned_item));

    GROUP("Launch a single task", launched);
    CALL("queue.single_task", q.single_task(task));
    CALL("oneapi::single_task", oneapi::single_task(q, task));
    CALL("khr::launch_task", khr::launch_task(q, task));
    CALL("oneapi::single_task/free-function", oneapi::single_task(q, kernel_function<count_task>, tally, 1u));
    CALL("queue.submit/single-task", q.submit(with_task()));
    CALL("oneapi::submit/single-task", oneapi::submit(q, with_task()));

    GROUP("Launch a single task, after events", launched);
    CALL("queue.single_task/event", q.single_task(event(), task));
    CALL("queue.single_task/events", q.single_task(events(), task));

    GROUP("Launch a single task, with a launch property", launched);
    CALL("queue.single_task/properties", q.single_task(cache(), tuned_task));

    GROUP("Launch a sycl::kernel over an nd-range", launched);
    CALL("oneapi::nd_launch/kernel-object", oneapi::nd_launch(q, groups, object(), tally, 1u));
    CALL("oneapi::nd_launch/config-kernel-object", oneapi::nd_launch(q, launch_config{groups}, object(), tally, 1u));
    CALL("oneapi::nd_launch/raw-arguments", oneapi::nd_launch(q, groups, object(), tally, raw_one()));
    CALL("khr::launch_grouped/kernel-object", khr::launch_grouped(q, items, items, object(), tally, 1u));
    CALL("queue.submit/kernel-object", q.submit(with_object()));
    CALL("oneapi::submit/kernel-object", oneapi::submit(q, with_object()));

    GROUP("Launch a sycl::kernel over a range", launched);
    CALL("oneapi::parallel_for/kernel-object", oneapi::parallel_for(q, items, object(), tally, 1u));
    CALL("oneapi::parallel_for/config-kernel-object", oneapi::parallel_for(q, launch_config{items}, object(), tally, 1u));
    CALL("khr::launch/kernel-object", khr::launch(q, items, object(), tally, 1u));

    GROUP("Launch a sycl::kernel as a single task", launched);
    CALL("oneapi::single_task/kernel-object", oneapi::single_task(q, object(), tally, 1u));
    CALL("khr::launch_task/kernel-object", khr::launch_task(q, object(), tally, 1u));

    GROUP("Replay a graph", replayed);
    CALL("queue.ext_oneapi_graph", q.ext_oneapi_graph(graph()));
    CALL("oneapi::execute_graph", oneapi::execute_graph(q, graph()));
    CALL("queue.submit/graph", q.submit(with_graph()));

    GROUP("Replay a graph, after events", replayed);
    CALL("queue.ext_oneapi_graph/event", q.ext_oneapi_graph(graph(), event()));
    CALL("queue.ext_oneapi_graph/events", q.ext_oneapi_graph(graph(), events()));

    GROUP("Run a host task", ran_on_host);
    CALL("queue.submit/host-task", q.submit(with_host_task()));
    CALL("oneapi::submit/host-task", oneapi::submit(q, with_host_task()));

    GROUP("Run a host task, through the driver if it can", ran_by_driver);
    CALL("oneapi::host_task", oneapi::host_task(q, on_host()));

    GROUP("Enqueue a native command", ran_on_host);
    CALL("queue.submit/native-command", q.submit(with_native_command()));
  }
  // clang-format on
};

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  loop = CallTable::loop<Launches>(options);
}

// Every way to copy, fill, reduce, allocate and synchronise on a queue.
#include "calls.hpp"

constexpr std::size_t bytes = 64, half = bytes / 2;
using Byte = unsigned char;
oneapi::device_global<Byte[bytes]> variable;

namespace {

constexpr Byte written = 0x5a;
using Bytes = std::array<Byte, bytes>;

struct Operands : CallTable {
  explicit Operands(const Options &options)
      : CallTable(options), target(device_array<Byte>(options.number("batch") * bytes)) {
    on_host.fill(written);
    side_queue().memset(from(), written, bytes).wait_and_throw();
  }

  // Each submission writes a slot of its own.
  void wrote(Batch &batch) {
    std::vector<Byte> copy(batch.count * bytes);
    side_queue().memset(to(0), 0, copy.size()).wait_and_throw();
    time(batch);
    side_queue().memcpy(copy.data(), to(0), copy.size()).wait_and_throw();
    expect_written(copy);
  }
  void wrote_by_kernel(Batch &batch) { wrote(batch); }
  void wrote_variable(Batch &batch) {
    Bytes copy{};
    side_queue().memcpy(global(), copy.data()).wait_and_throw();
    time(batch);
    side_queue().memcpy(copy.data(), global()).wait_and_throw();
    expect_written(copy);
  }
  void wrote_buffer(Batch &batch) {
    std::fill_n(sycl::host_accessor(buffer).begin(), bytes, 0);
    time(batch);
    expect_written(sycl::host_accessor(buffer));
  }
  void read_buffer(Batch &batch) {
    side_queue().fill(accessor(), written).wait_and_throw();
    on_host.fill(0);
    time(batch);
    expect_written(on_host);
  }
  // Reductions on an out-of-order queue would race for one sum, so each has a slot.
  void summed(Batch &batch) {
    std::vector<std::uint32_t> sums(batch.count * bytes / sizeof(std::uint32_t));
    side_queue().memset(to(0), 0, batch.count * bytes).wait_and_throw();
    time(batch);
    side_queue().memcpy(sums.data(), to(0), batch.count * bytes).wait_and_throw();
    expect(std::count(sums.begin(), sums.end(), 1), batch.count, "sums are right");
  }
  // These commands leave no trace, except that what follows them must still run.
  void passed(Batch &batch) {
    time(batch);
    side_queue().memset(to(0), 0, bytes).wait_and_throw();
    queue.memcpy(to(0), from(), bytes).wait_and_throw();
    Bytes copy;
    side_queue().memcpy(copy.data(), to(0), bytes).wait_and_throw();
    expect_written(copy);
  }
  void stamped(Batch &batch) {
    time(batch);
    tag.get_profiling_info<sycl::info::event_profiling::command_end>(); // throws if it has none
  }
  void allocated(Batch &batch) {
    allocations = 0;
    time(batch);
    expect(allocations, batch.count, "allocations succeeded");
  }

  template <class Range>
  static void expect_written(const Range &range) {
    expect(std::count(range.begin(), range.end(), written), range.size(), "bytes arrived");
  }

  Byte *to(std::size_t index) const { return target.get() + index * bytes; }
  Byte *from() const { return source.get(); }
  auto sum(std::size_t index) const {
    return sycl::reduction(reinterpret_cast<std::uint32_t *>(to(index)), std::plus<>());
  }
  sycl::accessor<Byte> accessor() { return sycl::accessor<Byte>(buffer); }
  static AddOne unnamed() {
#if !defined(SYCL_LANGUAGE_VERSION) && !defined(DESCRIBES_LAMBDAS)
    throw Fault("skipped", "on this runtime its kernel needs a SYCL compiler; give --compiler");
#endif
    return {};
  }
  auto with_memcpy(std::size_t index) const {
    return [this, index](sycl::handler &cgh) { cgh.memcpy(to(index), from(), bytes); };
  }
  static auto with_barrier() {
    return [](sycl::handler &cgh) { cgh.ext_oneapi_barrier(); };
  }

  decltype(variable) &global() {
    if (!std::exchange(has_variable, true)) {
      use_device_global(variable);
#ifdef SYCL_LANGUAGE_VERSION // A variable that no kernel uses is copied by a host task.
      if (volatile bool never = false; never)
        queue.single_task([] { ++variable[0]; });
#endif
      side_queue().memcpy(variable, on_host.data()).wait_and_throw();
    }
    return variable;
  }
  void *shared() {
    if (!migrating) {
      need(sycl::aspect::usm_shared_allocations, "shared USM");
      migrating.reset(sycl::malloc_shared(bytes, queue),
                      [](void *memory) { sycl::free(memory, side_queue()); });
    }
    return migrating.get();
  }
  sycl::event &reusable() {
#ifdef SYCL_EXT_ONEAPI_REUSABLE_EVENTS
    if (!signal)
      signal = oneapi::make_event(queue.get_context());
#endif
    return *signal;
  }
  const oneapi::memory_pool &pool() {
    if (!default_pool)
      default_pool =
          queue.get_context().ext_oneapi_get_default_memory_pool(queue.get_device(), kind());
    return *default_pool;
  }
  sycl::usm::alloc kind() {
    if (!std::exchange(has_asked, true))
      need(sycl::aspect::ext_oneapi_async_memory_alloc, "asynchronous allocation");
    return sycl::usm::alloc::device;
  }
  // A runtime may drop a barrier and return a default event. Only the reason that it gives for
  // having no timestamps tells such an event from a command's. The first call is off the clock.
  void submitted(const sycl::event &returned) {
    if (!std::exchange(has_submitted, true) && why_untimed(returned) == why_untimed({}))
      throw Fault("skipped", "no submission, as the runtime drops it on an idle in-order queue");
  }
  static std::string why_untimed(const sycl::event &event) try {
    event.get_profiling_info<sycl::info::event_profiling::command_submit>();
    return {};
  } catch (const sycl::exception &error) {
    return error.what();
  }
  void *counted(void *memory) {
    allocations += memory != nullptr;
    return memory;
  }

  const sycl::nd_range<1> groups{1, 1};
  const sycl::range<1> items{1};
  const std::shared_ptr<Byte> target, source = device_array<Byte>(bytes);
  Bytes on_host;
  sycl::buffer<Byte> buffer{bytes};
  std::shared_ptr<void> migrating;
  std::optional<sycl::event> signal;
  std::optional<oneapi::memory_pool> default_pool;
  sycl::event tag;
  std::size_t allocations = 0;
  bool has_variable = false, has_asked = false, has_submitted = false;
};

struct Commands : Operands {
  using Operands::Operands;

  // clang-format off
  void list() {
    GROUP("Copy USM", wrote);
    CALL("queue.memcpy", q.memcpy(to(i), from(), bytes));
    CALL("queue.copy", q.copy(from(), to(i), bytes));
    CALL("oneapi::memcpy", oneapi::memcpy(q, to(i), from(), bytes));
    CALL("oneapi::copy", oneapi::copy(q, from(), to(i), bytes));
    CALL("khr::memcpy", khr::memcpy(q, to(i), from(), bytes));
    CALL("khr::copy", khr::copy(q, from(), to(i), bytes));
    CALL("queue.submit/memcpy", q.submit(with_memcpy(i)));

    GROUP("Copy USM, after events", wrote);
    CALL("queue.memcpy/event", q.memcpy(to(i), from(), bytes, event()));
    CALL("queue.memcpy/events", q.memcpy(to(i), from(), bytes, events()));
    CALL("queue.copy/event", q.copy(from(), to(i), bytes, event()));

    GROUP("Fill USM", wrote);
    CALL("queue.memset", q.memset(to(i), written, bytes));
    CALL("oneapi::memset", oneapi::memset(q, to(i), written, bytes));
    CALL("khr::memset", khr::memset(q, to(i), written, bytes));
    CALL("queue.fill", q.fill(to(i), written, bytes));
    CALL("oneapi::fill", oneapi::fill(q, to(i), written, bytes));
    CALL("khr::fill", khr::fill(q, to(i), written, bytes));

    GROUP("Fill USM, after events", wrote);
    CALL("queue.memset/event", q.memset(to(i), written, bytes, event()));
    CALL("queue.memset/events", q.memset(to(i), written, bytes, events()));
    CALL("queue.fill/event", q.fill(to(i), written, bytes, event()));

    GROUP("Copy USM in two dimensions", wrote_by_kernel);
    CALL("queue.ext_oneapi_memcpy2d", q.ext_oneapi_memcpy2d(to(i), half, from(), half, half, 2));
    CALL("queue.ext_oneapi_copy2d", q.ext_oneapi_copy2d(from(), half, to(i), half, half, 2));

    GROUP("Fill USM in two dimensions", wrote_by_kernel);
    CALL("queue.ext_oneapi_memset2d", q.ext_oneapi_memset2d(to(i), half, written, half, 2));
    CALL("queue.ext_oneapi_fill2d", q.ext_oneapi_fill2d(to(i), half, written, half, 2));

    GROUP("Copy to a device_global", wrote_variable);
    CALL("queue.memcpy/to-device-global", q.memcpy(global(), from()));
    CALL("queue.copy/to-device-global", q.copy(from(), global()));

    GROUP("Copy from a device_global", wrote);
    CALL("queue.memcpy/from-device-global", q.memcpy(to(i), global()));
    CALL("queue.copy/from-device-global", q.copy(global(), to(i)));

    GROUP("Copy to a buffer", wrote_buffer);
    CALL("queue.copy/to-accessor", q.copy(on_host.data(), accessor()));
    CALL("khr::copy/to-accessor", khr::copy(q, on_host.data(), accessor()));

    GROUP("Fill a buffer", wrote_buffer);
    CALL("queue.fill/accessor", q.fill(accessor(), written));
    CALL("khr::fill/accessor", khr::fill(q, accessor(), written));

    GROUP("Copy from a buffer", read_buffer);
    CALL("queue.copy/from-accessor", q.copy(accessor(), on_host.data()));
    CALL("khr::copy/from-accessor", khr::copy(q, accessor(), on_host.data()));

    GROUP("Reduce over an nd-range", summed);
    CALL("queue.parallel_for/reduction", q.template parallel_for<SumOverGroups>(groups, sum(i), AddOne{}));
    CALL("oneapi::nd_launch/reduction", oneapi::nd_launch<SumOverGroups>(q, groups, AddOne{}, sum(i)));
    CALL("khr::launch_grouped_reduce", khr::launch_grouped_reduce(q, items, items, unnamed(), sum(i)));

    GROUP("Reduce over a range", summed);
    CALL("queue.parallel_for/range-reduction", q.template parallel_for<SumOverRange>(items, sum(i), AddOne{}));
    CALL("oneapi::parallel_for/reduction", oneapi::parallel_for<SumOverRange>(q, items, AddOne{}, sum(i)));
    CALL("khr::launch_reduce", khr::launch_reduce(q, items, unnamed(), sum(i)));

    GROUP("Prefetch", passed);
    CALL("queue.prefetch", q.prefetch(shared(), bytes));
    CALL("oneapi::prefetch", oneapi::prefetch(q, shared(), bytes));
    CALL("khr::prefetch", khr::prefetch(q, shared(), bytes));

    GROUP("Advise on memory", passed);
    CALL("queue.mem_advise", q.mem_advise(shared(), bytes, 0));
    CALL("oneapi::mem_advise", oneapi::mem_advise(q, shared(), bytes, 0));
    CALL("khr::mem_advise", khr::mem_advise(q, shared(), bytes, 0));

    GROUP("Barrier", passed);
    CALL("queue.ext_oneapi_submit_barrier", submitted(q.ext_oneapi_submit_barrier()));
    CALL("oneapi::barrier", oneapi::barrier(q));
    CALL("khr::command_barrier", khr::command_barrier(q));
    CALL("queue.submit/barrier", q.submit(with_barrier()));

    GROUP("Barrier on events", passed);
    CALL("queue.ext_oneapi_submit_barrier/events", submitted(q.ext_oneapi_submit_barrier(events())));
    CALL("oneapi::partial_barrier", oneapi::partial_barrier(q, events()));
    CALL("khr::event_barrier", khr::event_barrier(q, events()));
    CALL("oneapi::enqueue_wait_events", oneapi::enqueue_wait_events(q, events()));

    GROUP("Barrier on one event", passed);
    CALL("oneapi::enqueue_wait_event", oneapi::enqueue_wait_event(q, event()));

    GROUP("Signal a reusable event", passed);
    CALL("oneapi::enqueue_signal_event", oneapi::enqueue_signal_event(q, reusable()));

    GROUP("Take a timestamp", stamped);
    CALL("oneapi::submit_profiling_tag", tag = oneapi::submit_profiling_tag(q));

    GROUP("Allocate and free asynchronously", allocated);
    CALL("oneapi::async_malloc", oneapi::async_free(q, counted(oneapi::async_malloc(q, kind(), bytes))));
    CALL("oneapi::async_malloc_from_pool", oneapi::async_free(q, counted(oneapi::async_malloc_from_pool(q, bytes, pool()))));
  }
  // clang-format on
};

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  loop = CallTable::loop<Commands>(options);
}

// Recording an event on a queue, making another queue wait on it, and asking for its status.
#include "../counter.hpp"

namespace {

// A barrier gives a new event each time.
struct Fresh {
  sycl::event event;

  void record(sycl::queue &queue) { event = queue.ext_oneapi_submit_barrier(); }
  void await(sycl::queue &queue) const { queue.ext_oneapi_submit_barrier({event}); }
};

#ifdef SYCL_EXT_ONEAPI_REUSABLE_EVENTS
struct Reusable {
  sycl::event event = oneapi::make_event(side_queue().get_context());

  void record(sycl::queue &queue) { oneapi::enqueue_signal_event(queue, event); }
  void await(sycl::queue &queue) const { oneapi::enqueue_wait_event(queue, event); }
};
#endif

bool is_complete(const sycl::event &event) {
  return event.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// Each of these three follows a launch on `queue`, and waits for it through the event alone.
template <class Event>
void time_records(Batch &batch, Event &event, sycl::queue &queue) {
  batch.start();
  batch.repeat(batch.count, queue, [&](sycl::queue &queue, std::size_t) { event.record(queue); });
  batch.submitted();
  event.event.wait_and_throw();
  batch.completed();
}

template <class Event>
void time_waits(Batch &batch, Event &event, sycl::queue &queue, sycl::queue &other) {
  event.record(queue);
  batch.time(batch.count, other, [&](sycl::queue &other, std::size_t) { event.await(other); });
}

template <class Event>
void time_queries(Batch &batch, Event &event, sycl::queue &queue) {
  event.record(queue);
  event.event.wait_and_throw();
  std::size_t complete = 0;
  batch.start();
  batch.repeat(batch.count, queue,
               [&](sycl::queue &, std::size_t) { complete += is_complete(event.event); });
  batch.submitted();
  batch.completed();
  if (complete != batch.count)
    throw Fault("wrong-result", std::to_string(complete) + " of " + std::to_string(batch.count) +
                                    " queries found a finished event complete");
}

template <class Event>
Loop event_loop(const Options &options) {
  const Counter counter(options);
  return [=, call = options.text("call"), event = Event{}, queue = make_queue(options),
          other = make_queue(options)](Batch &batch) mutable {
    counter.expect(1, [&] {
      counter.launch().launch(queue, 0);
      if (call == "record")
        time_records(batch, event, queue);
      else if (call == "wait")
        time_waits(batch, event, queue, other);
      else
        time_queries(batch, event, queue);
    });
    queue.wait_and_throw();
  };
}

Loop reusable_loop([[maybe_unused]] const Options &options) {
#ifdef SYCL_EXT_ONEAPI_REUSABLE_EVENTS
  try {
    sycl::queue queue = make_queue(options);
    Reusable trial;
    trial.record(queue);
    queue.wait_and_throw();
  } catch (const sycl::exception &error) {
    if (error.code() != sycl::errc::feature_not_supported)
      throw;
    throw Fault("skipped", std::string("no reusable events here: ") + error.what());
  }
  return event_loop<Reusable>(options);
#else
  throw Fault("skipped", "this runtime has no reusable events");
#endif
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  loop = options.text("kind") == "fresh" ? event_loop<Fresh>(options) : reusable_loop(options);
}

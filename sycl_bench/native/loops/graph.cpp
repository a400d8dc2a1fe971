// A graph of one batch of kernels: recording, finalising or replaying it, or launching the
// kernels with no graph. Every stage is timed per kernel.
#include "../counter.hpp"

namespace {

using Graph = oneapi::command_graph<oneapi::graph_state::modifiable>;

template <class Submit>
void run_stages(const std::string &timed, bool direct, Batch &batch, sycl::queue &queue,
                const Submit &submit) {
  Graph graph(queue.get_context(), queue.get_device());
  Batch untimed(batch.count, {});
  const auto clock = [&](const char *stage) -> Batch & { return timed == stage ? batch : untimed; };

  Batch &recording = clock("record");
  graph.begin_recording(queue);
  recording.start();
  recording.repeat(batch.count, queue, submit);
  recording.submitted();
  graph.end_recording();
  recording.completed();

  Batch &finalising = clock("finalize");
  finalising.start();
  auto executable = graph.finalize();
  finalising.submitted();
  finalising.completed();

  const auto replay = [&](sycl::queue &queue, std::size_t) {
    if (direct)
      return queue.ext_oneapi_graph(executable);
    return queue.submit([&](sycl::handler &cgh) { cgh.ext_oneapi_graph(executable); });
  };
  untimed.time(1, queue, replay); // a graph's first replay is its warm-up
  clock("replay").time(1, queue, replay);
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  const std::string stage = options.text("stage");
  const bool direct = options.on("no_handler");
  if (stage == "launch") {
    loop = counted_loop(options, counter, counter.launch());
    return;
  }
  loop = choose_call<false>(options, counter.launch(), [&](auto submit) -> Loop {
    return [=, queue = make_queue(options)](Batch &batch) mutable {
      counter.expect(2 * batch.count, [&] { run_stages(stage, direct, batch, queue, submit); });
    };
  });
}

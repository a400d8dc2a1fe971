// A graph of one batch of kernels: recording, finalising or replaying it, or launching the
// kernels with no graph. Every stage is timed per kernel.
#include "../counter.hpp"

namespace {

using Graph = oneapi::command_graph<oneapi::graph_state::modifiable>;
using Executable = oneapi::command_graph<oneapi::graph_state::executable>;

// With native recording the driver captures the commands, and the runtime keeps no nodes.
sycl::property_list graph_properties(const Options &options) {
  if (options.text("recording") != "native")
    return {};
#if SYCL_EXT_ONEAPI_GRAPH >= 2
  const sycl::property_list native{oneapi::property::graph::enable_native_recording{}};
  try {
    const Graph trial(side_queue().get_context(), side_queue().get_device(), native);
  } catch (const sycl::exception &error) {
    throw Fault("skipped", std::string("no native recording here: ") + error.what());
  }
  return native;
#else
  throw Fault("skipped", "this runtime has no native recording");
#endif
}

// `batch` times the stage that `timed` names, if it is one of these two.
template <class Submit>
Executable build(const sycl::property_list &properties, const std::string &timed, Batch &batch,
                 sycl::queue &queue, const Submit &submit) {
  Graph graph(queue.get_context(), queue.get_device(), properties);
  Batch untimed(batch.count, {});

  Batch &recording = timed == "record" ? batch : untimed;
  graph.begin_recording(queue);
  recording.start();
  recording.repeat(batch.count, queue, submit);
  recording.submitted();
  graph.end_recording();
  recording.completed();

  Batch &finalising = timed == "finalize" ? batch : untimed;
  finalising.start();
  Executable executable = graph.finalize();
  finalising.submitted();
  finalising.completed();
  return executable;
}

// A new graph for each batch, which is then run off the clock to count its kernels.
template <class Submit>
Loop building(const Options &options, const Counter &counter, const Submit &submit) {
  return [=, properties = graph_properties(options), stage = options.text("stage"),
          queue = make_queue(options)](Batch &batch) mutable {
    const Executable graph = build(properties, stage, batch, queue, submit);
    counter.expect(batch.count, [&] { queue.ext_oneapi_graph(graph).wait_and_throw(); });
  };
}

// One graph for all batches of a size, as an application would keep it.
template <class Submit>
Loop replaying(const Options &options, const Counter &counter, const Submit &submit) {
  return [=, properties = graph_properties(options), direct = options.on("no_handler"),
          queue = make_queue(options),
          graphs = std::map<std::size_t, Executable>()](Batch &batch) mutable {
    if (!graphs.count(batch.count))
      graphs.emplace(batch.count, build(properties, "", batch, queue, submit));
    const Executable &graph = graphs.at(batch.count);
    counter.expect_over_turn(batch, batch.count, [&] {
      if (direct)
        batch.time(1, queue,
                   [&](sycl::queue &queue, std::size_t) { return queue.ext_oneapi_graph(graph); });
      else
        batch.time(1, queue, [&](sycl::queue &queue, std::size_t) {
          return queue.submit([&](sycl::handler &cgh) { cgh.ext_oneapi_graph(graph); });
        });
    });
  };
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  const std::string &stage = options.text("stage");
  if (stage == "launch")
    loop = counted_loop(options, counter, counter.launch());
  else
    loop = choose_call<false>(options, counter.launch(), [&](auto submit) {
      return stage == "replay" ? replaying(options, counter, submit)
                               : building(options, counter, submit);
    });
}

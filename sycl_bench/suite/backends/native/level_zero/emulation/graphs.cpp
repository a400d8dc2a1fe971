// The driver's own graphs. While a list is captured it records its commands, as a regular one does.
#include "emulation.hpp"

#include <utility>

namespace level_zero {
namespace {

// A graph, or an executable copy of one.
struct Graph {
  std::vector<std::function<void()>> commands;
  bool list_was_immediate = true;
};

} // namespace

ZE_CALL zeGraphCreateExt(Handle context, const void *next, Handle *graph) {
  PASS(context, next, graph);
  return create(graph, Graph{});
}

ZE_CALL zeGraphDestroyExt(Handle graph) {
  destroy<Graph>(graph);
  PASS(graph);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListBeginCaptureIntoGraphExt(Handle list, Handle graph, const void *next) {
  PASS(list, graph, next);
  List &state = *state_of<List>(list);
  state.capture = graph;
  state_of<Graph>(graph)->list_was_immediate = std::exchange(state.immediate, false);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListEndGraphCaptureExt(Handle list, const void *next, Handle *graph) {
  PASS(list, next, graph);
  List &state = *state_of<List>(list);
  *graph = std::exchange(state.capture, nullptr);
  Graph &captured = *state_of<Graph>(*graph);
  captured.commands = std::exchange(state.recorded, {});
  state.immediate = captured.list_was_immediate;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeGraphInstantiateExt(Handle graph, const void *next, Handle *executable) {
  PASS(graph, next, executable);
  return create(executable, *state_of<Graph>(graph));
}

ZE_CALL zeExecutableGraphDestroyExt(Handle executable) {
  destroy<Graph>(executable);
  PASS(executable);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListAppendGraphExt(Handle list, Handle executable, const void *next, Handle event,
                                    uint32_t wait_count, Handle *waits) {
  PASS(list, executable, next, event, wait_count, waits);
  return append(list, event, [graph = state_of<Graph>(executable)] {
    for (const auto &command : graph->commands)
      command();
  });
}

// A real driver answers these by itself.
#ifndef ABOVE_DRIVER
ZE_CALL zeCommandListIsGraphCaptureEnabledExt(List *list) {
  note_call(__func__);
  return list->capture ? ZE_RESULT_QUERY_TRUE : ZE_RESULT_QUERY_FALSE;
}

ZE_CALL zeCommandListGetGraphExt(List *list, Handle *graph) {
  note_call(__func__);
  *graph = list->capture;
  return ZE_RESULT_SUCCESS;
}
#endif

} // namespace level_zero

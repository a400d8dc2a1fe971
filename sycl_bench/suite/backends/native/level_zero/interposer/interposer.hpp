// The interposer sits between the adapters and the real Level Zero loader, above Intel's driver in
// its no-hardware mode. That mode builds every command and executes none, so the interposer passes
// each call on and then emulates its effect on the host. A launch takes no lock here.
//
// It has the loader's soname. A function that it lacks is found in the real loader, which it
// depends on under another name.
#pragma once

#include "../../../../native/shims/driver_calls.hpp"
#include "../api.hpp"

#include <atomic>
#include <utility>

#define PASS(...)                                                                                  \
  driver_calls::note(__func__);                                                                    \
  static void *const real = real_function(__func__);                                               \
  if (const Result failure = call(real, __VA_ARGS__))                                              \
  return failure

// The mark tells a comparison that the driver's count leaves this call out.
#define ANSWER_HERE(name) driver_calls::note(name " (not passed on)")

namespace level_zero {

constexpr bool above_driver = true;

inline void note_call(const char *) {}
void *real_function(const char *name);
char *on_host(const void *pointer);

template <class... Arguments>
Result call(void *function, Arguments... arguments) {
  return function ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...)
                  : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

// State by the driver's handle, in a hash table that needs no lock because it only grows. A handle
// is an address, so its node is used again when the driver uses that address again.
template <class State>
struct Node {
  Handle handle;
  State state;
  Node *next;

  static std::atomic<Node *> &bucket(Handle handle) {
    static std::atomic<Node *> buckets[4096];
    return buckets[reinterpret_cast<uint64_t>(handle) * 0x9e3779b97f4a7c15 >> 52];
  }
};

// Null for a handle that never had any.
template <class State>
State *state_of(Handle handle) {
  Node<State> *node = Node<State>::bucket(handle);
  while (node && node->handle != handle)
    node = node->next;
  return node ? &node->state : nullptr;
}

template <class State>
Result create(Handle *handle, State state) {
  if (State *known = state_of<State>(*handle)) {
    *known = std::move(state);
    return ZE_RESULT_SUCCESS;
  }
  auto &bucket = Node<State>::bucket(*handle);
  auto *node = new Node<State>{*handle, std::move(state), bucket};
  while (!bucket.compare_exchange_weak(node->next, node)) {
  }
  return ZE_RESULT_SUCCESS;
}

// Call it before the driver frees the handle, which another thread may then be given.
template <class State>
void destroy(Handle handle) {
  if (State *known = state_of<State>(handle))
    *known = {};
}

} // namespace level_zero

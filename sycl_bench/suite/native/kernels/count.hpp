// The kernel that most cases launch: one work-item that counts its own execution.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <utility>

#ifndef ARGUMENTS
#define ARGUMENTS 2
#endif

namespace sycl_bench {

struct Tally {
  std::uint32_t launches;
  // The length of a chain of dependent steps that each launch works through. Reading it from
  // memory keeps a kernel's duration independent of its arguments.
  std::uint32_t steps;
};

// A launch counts only if the arguments 1, 2, 3... arrived, so stale ones are caught.
template <class... Extra>
void count_launch(Tally *tally, Extra... extra) {
  std::uint32_t state = 1;
  for (std::uint32_t step = tally->steps; step != 0; --step)
    state = (state ^ (state >> 7)) * 5;
  constexpr std::uint32_t expected = sizeof...(extra) * (sizeof...(extra) + 1) / 2;
  // Each step is a bijection that maps only 0 to 0; testing for it keeps the chain alive.
  if (state != 0 && (0u + ... + extra) == expected)
    sycl::atomic_ref<std::uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::device,
                     sycl::access::address_space::global_space>(tally->launches)
        .fetch_add(1);
}

template <class Item, class... Extra>
auto count_with(Tally *tally, Extra... extra) {
  if constexpr (std::is_void_v<Item>)
    return [tally, extra...]() { count_launch(tally, extra...); };
  else
    return [tally, extra...](Item) { count_launch(tally, extra...); };
}

template <class Item, std::uint32_t... Index>
auto count_numbered(Tally *tally, std::integer_sequence<std::uint32_t, Index...>) {
  return count_with<Item>(tally, (Index + 1)...);
}

// The kernel with ARGUMENTS arguments, taking an nd_item, an item, or void for a single task.
template <class Item, std::uint32_t Arguments = ARGUMENTS>
auto count_kernel(Tally *tally) {
  return count_numbered<Item>(tally, std::make_integer_sequence<std::uint32_t, Arguments - 1>{});
}

} // namespace sycl_bench

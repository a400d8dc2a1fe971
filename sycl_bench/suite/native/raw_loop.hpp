// The loop of a floor, which launches the counting kernel and waits through a layer below SYCL.
#pragma once

#include "counter.hpp"
#include "reference.hpp"

namespace sycl_bench {

template <class Launch, class Wait>
Loop raw_loop(const Options &options, const Counter &counter, const Launch &launch,
              const Wait &wait) {
  std::shared_ptr<Reference> reference;
  if (options.on("stubbed") && options.text("case") == "floor")
    reference = std::make_shared<Reference>();
  return [=](Batch &batch) {
    counter.expect_over_turn(batch, batch.count, [&] {
      batch.start();
      batch.repeat(batch.count, side_queue(), [&](sycl::queue &, std::size_t) { launch(); });
      batch.submitted();
      wait();
      batch.completed();
    });
    if (reference && batch.ends_turn)
      batch.figure("reference_seconds", reference->seconds_per_operation());
  };
}

} // namespace sycl_bench

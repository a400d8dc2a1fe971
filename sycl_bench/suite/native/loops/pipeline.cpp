// Runs any schedule of copies and kernels. The schedule arrives as data: see cases/pipeline.py.
#include "../../../native/image.hpp"
#include "../../../native/routes.hpp"
#include "../kernels/transform.hpp"

#include <sstream>

using namespace sycl_bench;

DESCRIBE_KERNEL(Transform, PointerThenIntegers<2>, "_ZTS9Transform");

namespace {

constexpr std::size_t group_size = 64;

struct Step {
  std::string action;
  std::size_t queue = 0, host_offset = 0, device_offset = 0, elements = 0;
  std::vector<std::size_t> after;
};

// One step a line: its fields in the order above.
std::vector<Step> parse(const std::string &text) {
  std::vector<Step> steps;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    Step &step = steps.emplace_back();
    words >> step.action >> step.queue >> step.host_offset >> step.device_offset >> step.elements;
    for (std::size_t earlier; words >> earlier;)
      step.after.push_back(earlier);
  }
  return steps;
}

using Events = std::vector<sycl::event>;
using Submit = std::function<sycl::event(sycl::queue &, const Events &)>;

Submit copy(bool direct, void *to, const void *from, std::size_t bytes) {
  if (direct)
    return [=](sycl::queue &queue, const Events &after) {
      return queue.memcpy(to, from, bytes, after);
    };
  return [=](sycl::queue &queue, const Events &after) {
    return queue.submit([&](sycl::handler &cgh) {
      cgh.depends_on(after);
      cgh.memcpy(to, from, bytes);
    });
  };
}

Submit compute(bool direct, Transform kernel, sycl::nd_range<1> range) {
  if (direct)
    return [=](sycl::queue &queue, const Events &after) {
      return queue.parallel_for(range, after, kernel);
    };
  return [=](sycl::queue &queue, const Events &after) {
    return queue.submit([&](sycl::handler &cgh) {
      cgh.depends_on(after);
      cgh.parallel_for(range, kernel);
    });
  };
}

} // namespace

void sycl_bench_loop(const Options &options, Loop &loop) {
  use_kernels("transform.spv", {"_ZTS9Transform"});
  const std::vector<Step> steps = parse(options.text("steps"));
  const auto *input = reinterpret_cast<std::uint32_t *>(options.number("input"));
  auto *output = reinterpret_cast<std::uint32_t *>(options.number("output"));
  const auto buffers = device_array<std::uint32_t>(options.number("device_elements"));
  const std::uint32_t duration = options.number("duration");
  const bool direct = options.on("no_handler");

  std::vector<Submit> submits;
  for (const Step &step : steps) {
    std::uint32_t *device = buffers.get() + step.device_offset;
    const std::size_t bytes = step.elements * sizeof *device;
    submits.push_back(step.action == "copy-in"
                          ? copy(direct, device, input + step.host_offset, bytes)
                      : step.action == "copy-out"
                          ? copy(direct, output + step.host_offset, device, bytes)
                          : compute(direct, {device, duration}, {step.elements, group_size}));
  }
  std::vector<sycl::queue> queues{make_queue(options)};
  queues.push_back(options.on("in_order") ? make_queue(options) : queues[0]);

  loop = [=, kept = buffers](Batch &batch) mutable {
    Events events(steps.size()), after;
    batch.submissions = steps.size();
    batch.start();
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Step &step = steps[index];
      after.clear();
      for (std::size_t earlier : step.after)
        after.push_back(events[earlier]);
      const auto submit = [&]() -> sycl::event & {
        return events[index] = submits[index](queues[step.queue], after);
      };
      if (batch.tracing())
        batch.trace(step.action.c_str(), queues[step.queue], submit);
      else
        submit();
    }
    batch.submitted();
    for (sycl::queue &queue : queues)
      queue.wait_and_throw();
    batch.completed();
  };
}

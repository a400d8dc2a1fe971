// What the tables of the case `api` are written with. cases/api.py reads their GROUP and CALL
// lines.
#pragma once

#define __DPCPP_ENABLE_UNFINISHED_KHR_EXTENSIONS
#include "descriptions.hpp"

#include <cstring>

// The calls below it do the same work, and `check` is the member that verifies it.
#define GROUP(title, check) verify = [this](Batch &batch) { check(batch); }

// The `i`th submission of a batch, on the queue `q`. A call that does not compile is skipped.
#define CALL(name, ...)                                                                            \
  offer(name, [this](auto &q, [[maybe_unused]] std::size_t i) -> decltype(void(__VA_ARGS__)) {     \
    (void)this;                                                                                    \
    __VA_ARGS__;                                                                                   \
  })

// A name must be declared before a template can ask whether a call of it compiles.
namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {
struct Undeclared;
void host_task(Undeclared);
void enqueue_signal_event(Undeclared);
void enqueue_wait_event(Undeclared);
void enqueue_wait_events(Undeclared);
} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl

namespace khr = sycl::khr;

namespace sycl_bench {

// One row. A table derives from it, adds the operands of its calls, and lists them in `list`.
class CallTable {
public:
  explicit CallTable(const Options &options)
      : counter(options), queue(make_queue(options)), wanted(options.text("call")) {}

  template <class Table>
  static Loop loop(const Options &options) {
    use_api_kernels();
    const auto table = std::make_shared<Table>(options);
    table->list();
    table->try_once();
    return [table](Batch &batch) { table->chosen_check(batch); };
  }

protected:
  template <class Call>
  void offer(const char *name, const Call &call) {
    if (wanted != name)
      return;
    chosen_check = verify;
    if constexpr (std::is_invocable_v<Call, sycl::queue &, std::size_t>)
      chosen = call;
  }

  void time(Batch &batch) { batch.time(batch.count, queue, chosen); }

  void need(sycl::aspect aspect, const std::string &what) const {
    if (!queue.get_device().has(aspect))
      throw Fault("skipped", "the device has no " + what);
  }

  static void expect(std::size_t found, std::size_t expected, const std::string &what) {
    if (found != expected)
      throw Fault("wrong-result",
                  std::to_string(found) + " of " + std::to_string(expected) + " " + what);
  }

  // The events of two finished commands on this queue.
  const std::vector<sycl::event> &events() {
    if (finished.empty()) {
      for (int index = 0; index < 2; ++index)
        finished.push_back(queue.memset(spare.get() + index, 0, 1));
      queue.wait_and_throw();
    }
    return finished;
  }
  const sycl::event &event() { return events()[0]; }

  const Counter counter;
  sycl::queue queue;
  std::function<void(Batch &)> verify;
  std::function<void(sycl::queue &, std::size_t)> chosen;

private:
  // This also makes the operands that are made on first use, before any clock starts.
  void try_once() try {
    if (!chosen)
      throw Fault("skipped", "the runtime has no such call");
    chosen(queue, 0);
    queue.wait_and_throw();
  } catch (const sycl::exception &error) {
    const auto says = [&](const char *word) { return std::strstr(error.what(), word); };
    // The last is how the OpenCL adapter refused launch properties before release 2026.2.
    if (error.code() != sycl::errc::feature_not_supported && !says("UNSUPPORTED") &&
        !says("INVALID_OPERATION"))
      throw;
    throw Fault("skipped", "the device or its adapter does not support it");
  }

  const std::string wanted;
  std::function<void(Batch &)> chosen_check;
  const std::shared_ptr<char> spare = device_array<char>(2);
  std::vector<sycl::event> finished;
};

} // namespace sycl_bench

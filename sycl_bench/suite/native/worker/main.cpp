// The worker of every row that is C++ alone. It answers the requests of suite/protocol.py, as
// providers/worker.py does for rows that need Python, and starts in a fraction of its time.
//
// It does not link the runtime: the process must be pinned, and the driver chosen, before that
// loads.
#include "../../../native/core_api.hpp"
#include "wire.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <functional>
#include <glob.h>
#include <random>
#include <sched.h>
#include <set>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define CORE(name) find<decltype(sycl_bench_##name)>(core, "sycl_bench_" #name)

namespace sycl_bench {
namespace {

struct Failure {
  std::string status, message;
};

void *core;
std::string first_folder;
double start_seconds;
const char *(*refused_calls)();
std::map<std::string, void *> rows;

// What the callbacks, which take no state, have been told during this request.
std::vector<Json> reported;
std::map<std::string, double> figures;
long (*handler_calls)();
long handlers, scheduled;
const char *(*watch_stub)(int submitting);
std::string driver_calls;

void *load(const std::string &path, int scope = RTLD_LOCAL) {
  if (void *library = dlopen(path.c_str(), RTLD_NOW | scope))
    return library;
  throw Failure{"unusable", dlerror()};
}

template <class Function>
Function *find(void *library, const char *name) {
  if (void *function = dlsym(library, name))
    return reinterpret_cast<Function *>(function);
  throw Failure{"unusable", dlerror()};
}

void check(bool succeeded) {
  if (!succeeded)
    throw Failure{CORE(status)(), CORE(message)()};
}

void pin(const std::vector<std::string> &cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const std::string &cpu : cpus)
    CPU_SET(std::stoi(cpu), &set);
  if (sched_setaffinity(0, sizeof set, &set))
    throw Failure{"unusable", std::string("cannot pin the worker: ") + std::strerror(errno)};
}

Json chosen_device() {
  check(CORE(device)([](const char *backend, const char *type, const char *name, const char *driver,
                        const char *platform, bool takes_spirv) {
    using Text = std::string;
    reported.push_back(record("Device", Text(backend), Text(type), Text(name), Text(driver),
                              Text(platform), takes_spirv));
  }));
  return reported.at(0);
}

Json open(Words &words) {
  const std::string core_path = words.text(), stub_path = words.text(), filter = words.text();
  const std::string kernels = words.text(), scratch = words.text();
  const auto preload = words.list(), process_cpus = words.list(), thread_cpus = words.list();
  words.text(); // the Python session, which this worker has none of

  pin(process_cpus);
  for (const std::string &path : preload)
    load(path);
  const auto began = std::chrono::steady_clock::now();
  // Global, so that each loop finds the core, and a preloaded library finds the runtime.
  core = load(core_path, RTLD_GLOBAL);
  void *stub = stub_path.empty() ? nullptr : load(stub_path);
  // Each stub has only one of these two.
  void *launches = stub ? dlsym(stub, "sycl_bench_stub_launches") : nullptr;
  void *refused = stub ? dlsym(stub, "sycl_bench_stub_unsupported") : nullptr;
  if (stub)
    watch_stub = reinterpret_cast<decltype(watch_stub)>(dlsym(stub, "sycl_bench_stub_watch"));
  refused_calls = reinterpret_cast<decltype(refused_calls)>(refused);
  check(
      CORE(open)(filter.c_str(), kernels.c_str(), reinterpret_cast<std::uint32_t (*)()>(launches)));
  start_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  pin(thread_cpus);
  if (chdir(scratch.c_str()))
    throw Failure{"unusable", scratch + ": " + std::strerror(errno)};
  return chosen_device();
}

std::vector<std::string> mapped_libraries() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    if (const auto path = line.find('/'); path != line.npos && line.find(" r-x") < path)
      paths.insert(line.substr(path));
  return {paths.begin(), paths.end()};
}

Json describe(Words &) {
  check(CORE(describe)([](bool has_fp64, const char *pci_address, const char *lists) {
    reported.push_back(record("Details", has_fp64, std::string(pci_address), std::string(lists)));
  }));
  return reported.at(0);
}

Json inspect(Words &words) {
  const auto libraries = words.list(), symbols = words.list();
  std::map<std::string, std::vector<std::string>> exports;
  for (const std::string &name : libraries) {
    const bool is_relative = name[0] != '/' && name.find('/') != name.npos;
    const std::string path = is_relative ? first_folder + '/' + name : name;
    if (void *library = dlopen(path.c_str(), RTLD_NOLOAD | RTLD_LAZY))
      std::copy_if(symbols.begin(), symbols.end(), std::back_inserter(exports[name]),
                   [&](const std::string &symbol) { return dlsym(library, symbol.c_str()); });
  }
  return record("Loaded", mapped_libraries(), exports);
}

// Runs batches back to back, and gives the totals of those after the first `untimed`.
Json run(const std::string &row, std::size_t count, std::size_t untimed, std::size_t timed,
         Callbacks callbacks = {}) {
  static const auto run_batches = CORE(run);
  callbacks.figure = [](const char *name, double value) { figures[name] = value; };
  std::vector<Totals> totals(untimed + timed);
  check(run_batches(rows.at(row), count, totals.size(), &callbacks, totals.data()));
  std::vector<long> submissions;
  std::vector<double> submit_seconds, complete_seconds;
  for (auto batch = totals.begin() + untimed; batch != totals.end(); ++batch) {
    submissions.push_back(batch->submissions);
    submit_seconds.push_back(batch->submit_nanoseconds / 1e9);
    complete_seconds.push_back(batch->complete_nanoseconds / 1e9);
  }
  return record("Timed", submissions, submit_seconds, complete_seconds, figures);
}

Json prepare(Words &words) {
  const std::string row = words.text();
  words.text(); // the Python provider, which this row has none of
  auto options = words.list();
  const auto libraries = words.list();
  const std::size_t warm_up_count = words.number();

  options.insert(options.end(), {"start_seconds", json(start_seconds).text});
  std::vector<const char *> pointers;
  for (const std::string &word : options)
    pointers.push_back(word.c_str());
  pointers.push_back(nullptr);
  void *make = find<void>(load(libraries.at(0)), "sycl_bench_loop");
  check(CORE(prepare)(make, pointers.data(), &rows[row]));
  if (warm_up_count)
    run(row, warm_up_count, 1, 0);
  return {};
}

Json copy_code(Words &words) {
  return json(find<bool()>(load(words.text()), "sycl_bench_copy_code")());
}

Json turn(Words &words) {
  const std::string row = words.text();
  const std::size_t count = words.number(), warm_ups = words.number(), batches = words.number();
  // Where the stack lies within its page moves a launch by about 0.5%. Shifting it for each turn
  // averages that out within the process, whatever the size of this side's environment.
  static std::minstd_rand random(std::random_device{}());
  void *gap = alloca(1 + random() % 4096);
  __asm__ volatile("" : : "r"(gap) : "memory");
  return run(row, count, warm_ups, batches);
}

// Counts handlers by the preloaded probe, and scheduler submissions by their .dot files.
void watch_route(int submitting) {
  glob_t graphs{};
  glob("graph_*after_addCG.dot", 0, nullptr, &graphs);
  std::for_each_n(graphs.gl_pathv, graphs.gl_pathc, unlink);
  handlers += submitting ? -handler_calls() : handler_calls();
  scheduled += submitting ? 0 : graphs.gl_pathc;
  globfree(&graphs);
  if (watch_stub)
    driver_calls += watch_stub(submitting);
}

Json probe(Words &words) {
  const std::string row = words.text();
  const std::size_t count = words.number();
  handler_calls = find<long()>(load(words.text()), "sycl_bench_handler_calls");
  handlers = scheduled = 0;
  driver_calls.clear();
  if (row.empty()) {
    watch_route(1);
    check(CORE(run_host_task)());
    watch_route(0);
  } else {
    run(row, count, 0, 1, {watch_route, nullptr, nullptr});
  }
  return record("Seen", handlers, scheduled, driver_calls);
}

Json count(Words &words) {
  const std::string row = words.text();
  const std::size_t count = words.number(), warm_ups = words.number();
  void *callgrind = load(words.text());
  find<void(int)>(callgrind, "sycl_bench_instrument")(1);
  for (std::size_t index = 0; index < warm_ups; ++index)
    run(row, count, 1, 0);
  return run(row, count, 0, 1,
             {find<void(int)>(callgrind, "sycl_bench_observe"), nullptr, nullptr});
}

Json sample_turn(Words &words) {
  const std::string row = words.text();
  const std::size_t count = words.number(), warm_ups = words.number(), batches = words.number();
  void *sampler = load(words.text());
  const Callbacks callbacks{find<void(int)>(sampler, "sycl_bench_observe"), nullptr, nullptr};
  if (warm_ups)
    run(row, count, warm_ups, 0);
  if (!find<bool()>(sampler, "sycl_bench_start_sampling")())
    throw Failure{"unusable", "the system refuses a timer"};
  const Json timed = run(row, count, 0, batches, callbacks);
  const std::string places = find<const char *()>(sampler, "sycl_bench_stop_sampling")();
  return record("Sampled", timed, places);
}

Json trace(Words &words) {
  const std::string row = words.text();
  const auto keep = [](const char *label, long thread, int queue, const std::int64_t *times) {
    reported.push_back(record("Span", std::string(label), thread, long{queue}, times[0], times[1],
                              times[2], times[3], times[4]));
  };
  run(row, words.number(), 0, 1, {nullptr, nullptr, keep});
  return json(reported);
}

Json answer(Words &words) {
  static const std::map<std::string, Json (*)(Words &)> requests = {
      {"Open", open},          {"Inspect", inspect},
      {"Describe", describe},  {"Prepare", prepare},
      {"Turn", turn},          {"Probe", probe},
      {"Count", count},        {"Trace", trace},
      {"CopyCode", copy_code}, {"SampleTurn", sample_turn}};
  const auto request = requests.at(words.text());
  reported.clear();
  figures.clear();
  Json reply;
  try {
    reply = request(words);
  } catch (const Failure &failure) {
    reply = record("Failed", failure.status, failure.message);
  }
  // Even if the runtime went on without them.
  if (const std::string calls = refused_calls ? refused_calls() : ""; !calls.empty())
    return record("Failed", std::string("crashed"), "the stub driver does not support " + calls);
  return reply;
}

void serve(int descriptor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  if (const char *folder = get_current_dir_name())
    first_folder = folder;
  Words words(descriptor);
  try {
    for (;;) {
      const std::string line = answer(words).text + '\n';
      for (std::size_t sent = 0; sent < line.size();) {
        const ssize_t bytes = send(descriptor, &line[sent], line.size() - sent, MSG_NOSIGNAL);
        if (bytes < 0 && errno != EINTR)
          return;
        sent += std::max<ssize_t>(bytes, 0);
      }
    }
  } catch (const Closed &) {
  }
}

} // namespace
} // namespace sycl_bench

int main(int, char **arguments) {
  sycl_bench::serve(std::atoi(arguments[1]));
}

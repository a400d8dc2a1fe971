// Has callgrind write a dump wherever a region begins or ends, named after the regions that were
// open. Without valgrind it only lists the regions that are entered.
#include "../../suite/native/shims/callgrind.hpp"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>
#include <mutex>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

// One more than `_MOST_ENTRIES` in commands.py.
constexpr int most_listed = 2001;

std::mutex mutex;
// Never destroyed, since a region may end in a static destructor.
auto &open_regions = *new std::vector<std::string>;
thread_local std::vector<std::string> *own_regions;

const char *const listing = std::getenv("SYCL_BENCH_REGIONS");
long childrens_faults_at_entry;

// '.' for an entry, and 'c' for a region that ended with or after a child process.
void list(char mark) {
  const int file = open(listing, O_WRONLY | O_APPEND | O_CREAT, 0600);
  [[maybe_unused]] const auto written = write(file, &mark, 1);
  close(file);
}

// Every process has page faults, however short it is.
long childrens_faults() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_minflt;
}

bool has_child() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

int entries = 0;
bool is_listing() {
  return listing && entries <= most_listed;
}

void dump() {
  std::string label = "regions";
  for (const std::string &name : open_regions)
    label += '\t' + name;
  callgrind::ask(callgrind::dump_as, label.c_str());
}

} // namespace

EXPORT void sycl_bench_region_begin(const char *name) {
  static const bool is_silent = std::getenv("SYCL_BENCH_NO_REGIONS");
  if (is_silent)
    return;
  const std::lock_guard lock(mutex);
  const bool is_outermost = open_regions.empty();
  entries += entries <= most_listed;
  if (is_listing()) {
    list('.');
    if (is_outermost)
      childrens_faults_at_entry = childrens_faults();
  }
  if (!is_outermost)
    dump();
  std::string plain = name;
  std::replace_if(plain.begin(), plain.end(), [](char c) { return c == '\t' || c == '\n'; }, ' ');
  own_regions = own_regions ? own_regions : new std::vector<std::string>;
  own_regions->push_back(plain);
  open_regions.push_back(plain);
  if (is_outermost) {
    callgrind::ask(callgrind::start_instrumenting);
    callgrind::ask(callgrind::zero);
  }
}

EXPORT void sycl_bench_region_end() {
  const std::lock_guard lock(mutex);
  if (!own_regions || own_regions->empty())
    return;
  dump();
  if (is_listing() && (has_child() || childrens_faults() > childrens_faults_at_entry))
    list('c');
  open_regions.erase(std::find(open_regions.begin(), open_regions.end(), own_regions->back()));
  own_regions->pop_back();
}

// Until the next region begins.
EXPORT void sycl_bench_stop_counting() {
  callgrind::ask(callgrind::stop_instrumenting);
}

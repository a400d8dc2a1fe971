// The library that `sycl-bench profile` preloads into a program and into all its children.
//
// It relies on the runtime's private interface: the names and signatures of libsycl's entry points,
// and three of its local symbols. No public hook tells the route of a submission.
// It uses neither SYCL's headers nor libstdc++, so that one build serves every runtime, and the
// program still loads the libstdc++ of its own choice.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#define EXPORT __attribute__((visibility("default")))

namespace profile {

using Word = std::uintptr_t;
constexpr auto relaxed = std::memory_order_relaxed;

// The enums and the three structs of the log are mirrored in measure/profile/log.py.
enum class Entry : std::uint8_t {
  command_group,
  kernel,
  graph,
  copy,
  fill,
  advice,
  barrier,
  allocation,
  queue_wait,
  event_wait,
  device_wait,
  host_accessor,
  runtime, // no call: the record names a libsycl that the process has loaded
};

enum Seen : std::uint8_t {
  handler = 1,
  scheduler = 2,
  accessor = 4,
  pending_host_task = 8,
  in_order = 16,
  first = 32,
};

struct Header {
  std::atomic<std::uint64_t> used_bytes, process, threads, lost_calls, stray_commands;
};

struct Counts {
  std::atomic<std::uint64_t> calls, nanoseconds, commands;
};

// Followed by `text_bytes` of strings, each ended by a zero.
struct Record {
  Counts of_owner, of_others; // The thread that made the record adds to it with no bus lock.
  std::atomic<std::uint64_t> last_ended;
  std::uint64_t first_began;
  const void *owner;
  std::uint32_t text_bytes;
  Entry entry;
  std::uint8_t command_type, seen, unused;
};

class Text {
public:
  void add(const char *string);
  void add(Word number);
  const char *data() const { return bytes; }
  std::size_t size() const { return used; }

private:
  char bytes[12288];
  std::size_t used = 0;
};

// log.cpp: a file for each process, mapped so that what is counted outlives a crash.
const char *log_folder();
Header *log_header();
Record *log_record(Entry, std::uint8_t command_type, std::uint8_t seen, std::uint64_t began,
                   const Text &);

// runtime.cpp: the libsycl that the program has loaded.
struct Range {
  std::atomic<Word> begin, size;
  bool holds(void *address) const {
    return reinterpret_cast<Word>(address) - begin.load(relaxed) < size.load(relaxed);
  }
};
extern Range add_command_group, complete_host_task, create_kernel;
void *runtime_function(const char *name);
void *next_function(const char *name); // the one that ours of that name stands before

template <class Function, void *(*find)(const char *) = runtime_function>
class Lazy {
public:
  constexpr explicit Lazy(const char *name) : name(name) {}
  Function *operator*() {
    void *found = address.load(std::memory_order_acquire);
    if (!found)
      address.store(found = find(name), std::memory_order_release);
    return reinterpret_cast<Function *>(found);
  }

private:
  const char *name;
  std::atomic<void *> address{};
};

// python_line.cpp: the innermost line of this thread that is not inside dpnp or the like.
struct PythonLine {
  const char *file_object = nullptr;
  Word line = 0, hash = 0;
  void describe(Text &) const;
};
void find_python();
PythonLine python_line();

// The start of sycl::detail::code_location. Before libsycl 9 the line has 64 bits.
struct CodeLocation {
  const char *file, *function;
  std::uint32_t line;
};

// A call of the program into libsycl, while it lasts.
struct Call {
  Entry entry;
  const Word *return_slot;
  const void *queue;
  const CodeLocation *location;
  Word kernel; // tells apart the kernels that one call site launches
  std::uint8_t command_type = 0, seen = 0;
  bool is_finalizing_host_task = false;
  std::uint64_t commands = 0;

  bool submits() const { return entry < Entry::queue_wait; }
};
extern __thread Call *current_call __attribute__((tls_model("initial-exec")));

// clock.cpp
void calibrate_clock();
std::uint64_t now_nanoseconds();

// witnesses.cpp
extern std::atomic<long> pending_host_tasks, kernels_built;

// sites.cpp
void count(Call &, std::uint64_t began, std::uint64_t ended);

} // namespace profile

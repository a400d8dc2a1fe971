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
#include <cstdlib>
#include <cstring>

#define EXPORT __attribute__((visibility("default")))
#define TEN_WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j
#define RETURN_SLOT (static_cast<const Word *>(__builtin_frame_address(0)) + 1)
#define JOIN(a, b) a##b
#define NUMBERED(name, number) JOIN(name, number)
#define SYCL "_ZN4sycl3_V1"

namespace profile {

using Word = std::uintptr_t;
// The arguments of each function that we interpose are words, in registers or on the stack, so
// they are all passed on as ten words.
using Function = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
constexpr auto relaxed = std::memory_order_relaxed;

// The enums and the two structs of the log are mirrored in profiler/log.py.
enum class Entry : std::uint8_t {
  command_group,
  kernel,
  graph,
  copy,
  fill,
  advice,
  barrier,
  async_allocation,
  queue_wait, // From here on, a call submits nothing.
  event_wait,
  device_wait,
  host_accessor,
  buffer_wait,
  buffer_release, // of one that no command uses, or that the runtime frees later
  allocate,
  free,
  build,
  find_devices,
  make_context,
  make_queue,
  queue_release,
  make_graph,
  region,  // no call: the time spent inside a named region
  runtime, // no call: the record names a libsycl that the process has loaded
};

enum Seen : std::uint16_t {
  handler = 1 << 0,
  scheduler = 1 << 1,
  accessor = 1 << 2,
  local_accessor = 1 << 3,
  stream = 1 << 4,
  kernel_object = 1 << 5,
  pending_host_task = 1 << 6,
  in_order = 1 << 7,
  first = 1 << 8,
  compiled = 1 << 9,
  skipped = 1 << 10,
  free_function = 1 << 11,
};

enum class Memory : std::uint8_t { unknown, host, device, shared, buffer };

struct Header {
  std::atomic<std::uint64_t> used_bytes, process, threads, lost_calls, stray_commands,
      cpu_wait_at_ends;
};

// One thread's calls from one stack with one outcome, so no other thread writes to it.
// It is followed by `text_bytes` of strings, each ended by a zero.
struct Record {
  std::uint64_t calls, nanoseconds, commands, bytes, cpu_wait_inside, cpu_wait_before;
  std::uint64_t first_began, last_ended, thread;
  std::uint32_t text_bytes;
  std::uint16_t seen;
  Entry entry;
  std::uint8_t command_type;
  std::uint32_t histogram[256]; // of the nanoseconds, with eight buckets for each power of two
};

// On the heap, since the program's thread may have a small stack.
class Text {
public:
  ~Text() { std::free(bytes); }
  void append(const char *part, std::size_t length);
  void add(const char *string);
  void add(Word number);

  char *bytes = nullptr;
  std::size_t size = 0;
  bool is_whole = true;
};

// The same for a signal's handler, which cannot use the heap. Each string is cut to fit.
class FixedText {
public:
  static constexpr std::size_t longest = 400;
  void add(const char *string);
  void add(Word number);

  char bytes[3 * longest + 100];
  std::size_t size = 0;
};

// A std::shared_ptr in libstdc++'s ABI. A buffer, a context and a queue each start with one.
struct Methods {
  Word (*destructors[2])(Word), (*dispose)(Word), (*destroy)(Word), (*deleter)(Word);
};
struct SharedCount {
  const Methods *methods;
  std::atomic<int> uses, weak_uses;
};
struct SharedPointer {
  void *object;
  SharedCount *count;
};

inline Word mix(Word seed, Word word) {
  return (seed ^ seed >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

inline Word hash_of(const char *data, std::size_t bytes) {
  Word seed = bytes, word;
  for (; bytes >= sizeof word; data += sizeof word, bytes -= sizeof word) {
    std::memcpy(&word, data, sizeof word);
    seed = mix(seed, word);
  }
  while (bytes)
    seed = mix(seed, data[--bytes]);
  return seed;
}

template <class Value = const char *>
Value field(const void *object, int offset) {
  Value value;
  std::memcpy(&value, static_cast<const char *>(object) + offset, sizeof value);
  return value;
}

// log.cpp: a file for each process, mapped so that what is counted outlives a crash.
extern std::atomic<long> submissions_to_skip;
const char *log_folder();
Header *log_header();
Record *log_record(Entry, std::uint8_t command_type, std::uint16_t seen, const Text &);
void log_note(const char *subject, const char *text);

// runtime.cpp: the libsycl that the program has loaded.
struct Range {
  std::atomic<Word> begin, size;
  bool holds(void *address) const {
    return reinterpret_cast<Word>(address) - begin.load(relaxed) < size.load(relaxed);
  }
};
extern Range add_command_group, complete_host_task, create_kernel, remove_buffer;
// Where a handler keeps its kernel's name and its sycl::kernel. 0 if the layout is not known.
extern int kernel_name_offset, kernel_object_offset;
void note_libraries();
void describe_device(const void *queue, Text &);
void *optional_function(const char *name); // null if the runtime lacks it
void *runtime_function(const char *name);
void *next_function(const char *name); // the definition that ours interposes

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
  const char *code = nullptr;
  Word line = 0, hash = 0;
  void describe(Text &) const;
};
void find_python();
PythonLine python_line();
void describe_running_python(FixedText &); // the innermost file and function, in a signal's handler

// The start of sycl::detail::code_location. Before libsycl 9 the line has 64 bits.
struct CodeLocation {
  const char *file, *function;
  std::uint32_t line;
};

constexpr Word on_device = 1; // in place of the address of a device_global
struct Copy {
  Word to = 0, from = 0, bytes = 0;
  Memory source = Memory::unknown, destination = Memory::unknown;
};

// A call of the program into libsycl, while it lasts.
struct Call {
  Entry entry;
  const Word *return_slot;
  const void *queue;
  const CodeLocation *location;
  const char *kernel; // its mangled name, at an address that no other name has
  std::uint8_t command_type = 0;
  std::uint16_t seen = 0;
  bool is_finalizing_host_task = false;
  std::uint64_t commands = 0;
  const void *kernel_info = nullptr; // what a handler was given, which starts with the name
  Copy copy = {};
  Word accessor_bytes = 0;

  bool submits() const { return entry < Entry::queue_wait; }
};
extern __thread Call *current_call __attribute__((tls_model("initial-exec")));

// clock.cpp
void calibrate_clock();
std::uint64_t now_nanoseconds();
std::uint64_t thread_cpu_nanoseconds();

// cpu_wait.cpp. All are nanoseconds.
struct Timing {
  std::uint64_t began = 0, ended = 0, cpu_wait_inside = 0;
  std::uint64_t cpu_wait_before = 0; // since the thread's last call
  std::uint64_t builders_wait_before = 0;
};
void begin_timing(Timing &);
void end_timing(Timing &, const Call &);
std::uint64_t cpu_wait_so_far(); // in all of this thread's life
void see_build_outside_calls();
bool is_main_thread();

// copies.cpp
void see_accessor(Call &, const void *accessor);
void find_direction(Call &);

// samples.cpp
void sample_this_thread(const Call &); // from now on, if it is the main one or submits
void sample_in_regions();              // if a gate has asked for that
void list_libraries_for_samples();

// witnesses.cpp
extern std::atomic<long> pending_host_tasks, kernels_built;

// regions.cpp: the names of the open regions, outermost first, each followed by a line break.
const char *current_regions();

// sites.cpp
const char *interned(const char *text); // a copy that lasts, and is the same for equal texts
void count(Call &, const Timing &);

} // namespace profile

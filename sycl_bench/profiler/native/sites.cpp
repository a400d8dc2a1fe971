// From a finished call to its record, in a few nanoseconds.
//
// SYCL's headers put several frames between a program and libsycl, so a site is a short stack.
// Unwinding takes microseconds and is done once for each stack. It leaves a tree in which each
// return address knows how far above it the next one lies, and later calls only read those words.
// Each thread has its own tree and records, so threads never contend.
#include "profile.hpp"

#include <cerrno>
#include <link.h>
#include <pthread.h>
#include <unwind.h>

namespace profile {
namespace {

constexpr int most_frames = 16, bucket_bits = 14;
constexpr Word not_known = 0, no_caller = ~Word{0};

// A thread, a frame, an interned text, or one outcome of a stack's calls. Never freed.
struct Node {
  Node *parent, *next_in_bucket;
  Word key, detail;
  std::atomic<Node *> recent_child;
  Word words_to_caller;
  Record *record;
  std::atomic<char *> text;
  std::atomic<bool> called;
};

Node threads, call_sites, texts;
std::atomic<Node *> buckets[1 << bucket_bits];

struct Thread {
  const Word *stack_begin, *stack_end;
  Node *root;
  bool counted;
};
__thread Thread thread __attribute__((tls_model("initial-exec")));

Node *look_up(Node *parent, Word key, Word detail, bool add) {
  const Word hash = mix(mix(mix(0, reinterpret_cast<Word>(parent)), key), detail);
  std::atomic<Node *> &bucket = buckets[hash >> (64 - bucket_bits)];
  for (;;) {
    Node *head = bucket.load(std::memory_order_acquire);
    for (Node *node = head; node; node = node->next_in_bucket)
      if (node->parent == parent && node->key == key && node->detail == detail) {
        parent->recent_child.store(node, std::memory_order_release);
        return node;
      }
    Node *added = add ? static_cast<Node *>(std::calloc(1, sizeof(Node))) : nullptr;
    if (!added)
      return nullptr;
    added->parent = parent;
    added->next_in_bucket = head;
    added->key = key;
    added->detail = detail;
    if (bucket.compare_exchange_strong(head, added))
      return added;
    std::free(added);
  }
}

inline Node *child(Node *parent, Word key, Word detail, bool add) {
  Node *recent = parent->recent_child.load(std::memory_order_acquire);
  if (recent && recent->key == key && recent->detail == detail)
    return recent;
  return look_up(parent, key, detail, add);
}

// Null if this stack is new.
Node *follow(Node *frame, const Word *slot) {
  while (frame) {
    const Word words = frame->words_to_caller;
    if (words == no_caller)
      return frame;
    slot += words;
    if (words == not_known || slot >= thread.stack_end)
      return nullptr;
    frame = child(frame, *slot, 0, false);
  }
  return nullptr;
}

Node *unwind(Node *innermost, const Word *return_slot) {
  struct Walk {
    Node *frame;
    const Word *slot;
    int depth;
  } walk{innermost, return_slot, 1};
  _Unwind_Backtrace(
      [](_Unwind_Context *context, void *data) {
        Walk &walk = *static_cast<Walk *>(data);
        const Word *slot = reinterpret_cast<const Word *>(_Unwind_GetCFA(context)) - 1;
        if (slot <= walk.slot)
          return _URC_NO_REASON;
        if (slot >= thread.stack_end || *slot != _Unwind_GetIP(context))
          return _URC_END_OF_STACK;
        // A frame whose size varies, as with alloca, ends the site.
        const Word words = slot - walk.slot;
        Word &known = walk.frame->words_to_caller;
        if (known != not_known && known != words)
          return _URC_END_OF_STACK;
        known = words;
        Node *caller = child(walk.frame, *slot, 0, true);
        if (!caller)
          return _URC_END_OF_STACK;
        walk = {caller, slot, walk.depth + 1};
        return walk.depth < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  walk.frame->words_to_caller = no_caller;
  return walk.frame;
}

// A new thread that gets an ended one's storage also gets its tree, so memory stays flat.
void learn_thread() {
  thread.root = child(&threads, reinterpret_cast<Word>(&thread), 0, true);
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return;
  void *begin;
  std::size_t bytes;
  pthread_attr_getstack(&attributes, &begin, &bytes);
  pthread_attr_destroy(&attributes);
  thread.stack_begin = static_cast<const Word *>(begin);
  thread.stack_end = thread.stack_begin + bytes / sizeof(Word);
}

Node *outermost_frame(Node *innermost, const Word *slot) {
  if (slot < thread.stack_begin || slot >= thread.stack_end) // a fiber, whose bounds are not known
    return innermost;
  Node *frame = follow(innermost, slot);
  return frame ? frame : unwind(innermost, slot);
}

// Innermost first: the file that holds the code, and the return address in it.
void describe_frames(const Node *frame, Text &text) {
  if (frame->parent != thread.root)
    describe_frames(frame->parent, text);
  struct Place {
    Word address;
    const char *file;
  } place{frame->key, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) -> int {
        Place &place = *static_cast<Place *>(data);
        const Word address = place.address - object->dlpi_addr;
        for (int index = 0; index < object->dlpi_phnum; ++index)
          if (const auto &part = object->dlpi_phdr[index];
              part.p_type == PT_LOAD && address - part.p_vaddr < part.p_memsz)
            place = {address, *object->dlpi_name ? object->dlpi_name : "/proc/self/exe"};
        return place.file != nullptr;
      },
      &place);
  char *resolved = place.file ? realpath(place.file, nullptr) : nullptr;
  text.add(resolved ? resolved : place.file);
  text.add(place.address);
  std::free(resolved);
}

__attribute__((noinline)) Record *describe(const Call &call, const Node *frame,
                                           const PythonLine &python, const char *regions) {
  const int programs_errno = errno;
  const CodeLocation location = call.location ? *call.location : CodeLocation{};
  Text text;
  text.add(call.kernel);
  text.add(regions);
  describe_device(call.queue, text);
  text.add(location.file);
  text.add(location.function);
  text.add(location.line);
  python.describe(text);
  text.add(static_cast<Word>(call.copy.source));
  text.add(static_cast<Word>(call.copy.destination));
  describe_frames(frame, text);
  note_libraries();
  Record *record = log_record(call.entry, call.command_type, call.seen, text);
  errno = programs_errno;
  return record;
}

bool is_first_from(Node *innermost) {
  if (innermost->called.load(relaxed))
    return false;
  innermost->called = true;
  Node *shared = child(&call_sites, innermost->key, innermost->detail, true);
  return shared && !shared->called.exchange(true);
}

Record *record_of(Call &call) {
  if (!thread.root)
    learn_thread();
  const Word kernel = reinterpret_cast<Word>(call.kernel);
  Node *innermost = thread.root ? child(thread.root, *call.return_slot, kernel, true) : nullptr;
  if (!innermost)
    return nullptr;
  if (call.submits() && is_first_from(innermost))
    call.seen |= first;
  Node *frame = outermost_frame(innermost, call.return_slot);
  const PythonLine python = python_line();
  const char *regions = current_regions();
  // The top bit keeps an outcome from ever matching a return address.
  const Word outcome = Word{1} << 63 | Word{call.location ? call.location->line : 0} << 32 |
                       static_cast<Word>(call.entry) << 24 | call.command_type << 16 | call.seen;
  const Word direction =
      static_cast<Word>(call.copy.source) << 56 | static_cast<Word>(call.copy.destination) << 60;
  const Word detail = mix(python.hash, reinterpret_cast<Word>(regions) | direction);
  Node *leaf = child(frame, outcome, detail, true);
  if (leaf && !leaf->record)
    leaf->record = describe(call, frame, python, regions);
  return leaf ? leaf->record : nullptr;
}

// Buckets start at 16 ns, and the last one holds all that is over a minute.
int bucket_of(std::uint64_t nanoseconds) {
  nanoseconds = nanoseconds < 16 ? 16 : nanoseconds;
  const int power = 63 - __builtin_clzl(nanoseconds);
  return power < 36 ? (power - 4) * 8 + (nanoseconds >> (power - 3) & 7) : 255;
}

// A forked child counts in a file of its own.
void start_afresh() {
  threads.recent_child = call_sites.recent_child = nullptr;
  thread = {};
  for (std::atomic<Node *> &bucket : buckets)
    if (bucket.load(relaxed))
      bucket = nullptr;
  pending_host_tasks = 0;
}

__attribute__((constructor)) void start() {
  pthread_atfork(nullptr, nullptr, start_afresh);
}

} // namespace

const char *interned(const char *text) {
  Node *node = child(&texts, hash_of(text, std::strlen(text)), 0, true);
  if (node && !node->text.load(std::memory_order_acquire)) {
    char *none = nullptr, *copy = strdup(text);
    if (!node->text.compare_exchange_strong(none, copy))
      std::free(copy);
  }
  return node ? node->text.load(std::memory_order_acquire) : nullptr;
}

void count(Call &call, const Timing &timing) {
  Header *log = log_header();
  if (!log)
    return;
  if (!thread.counted && call.submits()) {
    thread.counted = true;
    ++log->threads;
  }
  if (submissions_to_skip.load(relaxed) > 0 && (!call.submits() || submissions_to_skip-- > 0))
    call.seen |= skipped;
  Record *record = record_of(call);
  if (!record) {
    ++log->lost_calls;
    return;
  }
  if (record->calls++ == 0) {
    record->first_began = timing.began;
    record->thread = reinterpret_cast<Word>(&thread);
  }
  const std::uint64_t began = timing.began + timing.cpu_wait_inside;
  const std::uint64_t nanoseconds = timing.ended > began ? timing.ended - began : 0;
  record->last_ended = timing.ended;
  record->bytes += call.copy.bytes;
  record->cpu_wait_inside += timing.cpu_wait_inside;
  record->cpu_wait_before += timing.cpu_wait_before;
  record->nanoseconds += nanoseconds;
  record->commands += call.commands;
  ++record->histogram[bucket_of(nanoseconds)];
}

} // namespace profile

// From a finished call to its record, in a few nanoseconds.
//
// SYCL's headers put several frames between a program and libsycl, so a site is a short stack.
// Unwinding takes microseconds and is done once for each stack. It leaves a tree in which each
// return address knows how far above it the next one lies, and later calls only read those words.
#include "profile.hpp"

#include <climits>
#include <cstdlib>
#include <link.h>
#include <pthread.h>
#include <unwind.h>

namespace profile {
namespace {

constexpr int most_frames = 8, bucket_bits = 13;
constexpr Word not_known = 0, no_caller = ~Word{0};

// A frame, or below the outermost frame one outcome of the calls from there. Never freed.
struct Node {
  Node *parent, *next_in_bucket;
  Word key, detail;
  std::atomic<Node *> recent_child;
  std::atomic<Word> words_to_caller;
  std::atomic<Record *> record;
  std::atomic<bool> called;
};

Node root;
std::atomic<Node *> buckets[1 << bucket_bits];

struct Thread {
  const Word *stack_begin, *stack_end;
  bool known, counted;
};
__thread Thread thread __attribute__((tls_model("initial-exec")));

Node *look_up(Node *parent, Word key, Word detail, bool add) {
  constexpr Word odd = 0x9e3779b97f4a7c15;
  const Word hash = ((reinterpret_cast<Word>(parent) * odd + key) * odd + detail) * odd;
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
    const Word words = frame->words_to_caller.load(relaxed);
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
        Word known = not_known;
        if (!walk.frame->words_to_caller.compare_exchange_strong(known, words) && known != words)
          return _URC_END_OF_STACK;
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

void learn_stack() {
  thread.known = true;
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
  if (!thread.known)
    learn_stack();
  if (slot < thread.stack_begin || slot >= thread.stack_end) // a fiber, whose bounds are not known
    return innermost;
  Node *frame = follow(innermost, slot);
  return frame ? frame : unwind(innermost, slot);
}

// Innermost first: the file that holds the code, and the return address in it.
void describe_frames(const Node *frame, Text &text) {
  if (frame->parent != &root)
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
  char resolved[PATH_MAX];
  text.add(place.file && realpath(place.file, resolved) ? resolved : place.file);
  text.add(place.address);
}

__attribute__((noinline)) Record *describe(const Call &call, const Node *frame,
                                           const PythonLine &python, std::uint64_t began) {
  const CodeLocation location = call.location ? *call.location : CodeLocation{};
  Text text;
  text.add(location.file);
  text.add(location.function);
  text.add(location.line);
  python.describe(text);
  describe_frames(frame, text);
  Record *record = log_record(call.entry, call.command_type, call.seen, began, text);
  if (record)
    record->owner = &thread;
  return record;
}

Record *record_of(Call &call, std::uint64_t began) {
  Node *innermost = child(&root, *call.return_slot, call.kernel, true);
  if (!innermost)
    return nullptr;
  if (call.submits() && !innermost->called.load(relaxed) && !innermost->called.exchange(true))
    call.seen |= first;
  Node *frame = outermost_frame(innermost, call.return_slot);
  const PythonLine python = python_line();
  // The top bit keeps an outcome from ever matching a return address.
  const Word outcome = Word{1} << 63 | Word{call.location ? call.location->line : 0} << 24 |
                       static_cast<Word>(call.entry) << 16 | call.command_type << 8 | call.seen;
  Node *leaf = child(frame, outcome, python.hash + 1, true);
  if (!leaf)
    return nullptr;
  Record *record = leaf->record.load(std::memory_order_acquire);
  if (!record) // Threads that race each add a record, and the reader sums them.
    leaf->record = record = describe(call, frame, python, began);
  return record;
}

// A forked child counts in a file of its own.
void start_afresh() {
  root.recent_child = nullptr;
  thread.counted = false;
  for (std::atomic<Node *> &bucket : buckets)
    if (bucket.load(relaxed))
      bucket = nullptr;
  pending_host_tasks = 0;
}

__attribute__((constructor)) void start() {
  pthread_atfork(nullptr, nullptr, start_afresh);
}

} // namespace

void count(Call &call, std::uint64_t began, std::uint64_t ended) {
  Header *log = log_header();
  if (!log)
    return;
  if (!thread.counted && call.submits()) {
    thread.counted = true;
    ++log->threads;
  }
  Record *record = record_of(call, began);
  if (!record) {
    ++log->lost_calls;
    return;
  }
  record->last_ended.store(ended, relaxed);
  const bool is_owner = record->owner == &thread;
  const auto add = [&](std::atomic<std::uint64_t> &counter, std::uint64_t amount) {
    if (is_owner)
      counter.store(counter.load(relaxed) + amount, relaxed);
    else if (amount)
      counter.fetch_add(amount, relaxed);
  };
  Counts &counts = is_owner ? record->of_owner : record->of_others;
  add(counts.calls, 1);
  add(counts.nanoseconds, ended > began ? ended - began : 0);
  add(counts.commands, call.commands);
}

} // namespace profile

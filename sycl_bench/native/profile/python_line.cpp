// The Python line behind a call, read from CPython's private frames as faulthandler does.
//
// The public API needs the GIL, which dpctl and the launcher release around a call, and taking it
// back could deadlock the program. A thread's own frames cannot change while it is in native code.
#include "profile.hpp"

#include <cstdio>
#include <cstring>
#include <dlfcn.h>

namespace profile {
namespace {

// Offsets in bytes.
struct Layout {
  unsigned long version;
  int thread_frame, c_frame_frame; // From 3.13 a thread points at its frame, with no C frame.
  int frame_code, frame_previous;
  int ascii_data, wide_data;
};
constexpr Layout layouts[] = {
    {0x030b, 56, 8, 32, 48, 48, 72},
    {0x030c, 56, 0, 0, 8, 40, 56},
    {0x030d, 72, -1, 0, 8, 40, 56},
    {0x030e, 72, -1, 0, 8, 40, 56},
};
constexpr int object_type = 8, type_basic_size = 32, frame_instruction = 56;
constexpr int code_size = 16, code_file = 112;
constexpr int string_length = 16, string_state = 32;

constexpr const char *front_ends[] = {"-packages/dpnp/",
                                      "-packages/dpctl/",
                                      "-packages/numpy/",
                                      "-packages/numba_dpex/",
                                      "/sycl_bench/launcher/",
                                      "<frozen ",
                                      "<shim>"};

std::atomic<const Layout *> layout;
const char *code_type;
int (*is_initialized)();
const char *(*this_thread)();
int (*line_at)(const char *code, int offset);

template <class Value = const char *>
Value field(const char *object, int offset) {
  Value value;
  std::memcpy(&value, object + offset, sizeof value);
  return value;
}

template <class Pointer>
bool find(Pointer &pointer, const char *name) {
  pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  return pointer;
}

// A str, which has 1, 2 or 4 bytes for each character.
struct String {
  const char *data = "";
  std::size_t length = 0, width = 1;

  explicit String(const char *object) {
    const auto state = field<unsigned>(object, string_state);
    const bool is_compact = state & 32, is_ascii = state & 64;
    if (!is_compact)
      return;
    data = object + (is_ascii ? layout.load()->ascii_data : layout.load()->wide_data);
    length = field<std::size_t>(object, string_length);
    width = state >> 2 & 7;
  }

  std::uint32_t at(std::size_t index) const {
    std::uint32_t character = 0;
    std::memcpy(&character, data + index * width, width);
    return character;
  }

  bool is_front_end() const {
    char narrowed[1024];
    const char *text = data;
    if (width > 1) {
      std::size_t index = 0;
      for (; index < length && index + 1 < sizeof narrowed; ++index)
        narrowed[index] = at(index) < 128 ? at(index) : '?';
      narrowed[index] = 0;
      text = narrowed;
    }
    for (const char *part : front_ends)
      if (std::strstr(text, part))
        return true;
    return false;
  }

  // By content, since Python reuses the addresses of what it frees.
  Word hash() const {
    Word seed = length;
    const std::size_t bytes = length * width;
    const auto mix = [&](Word word) { seed = (seed ^ seed >> 29 ^ word) * 0x9e3779b97f4a7c15; };
    std::size_t index = 0;
    for (; index + sizeof(Word) <= bytes; index += sizeof(Word))
      mix(field<Word>(data, index));
    for (; index < bytes; ++index)
      mix(data[index]);
    return seed;
  }
};

// Searching a name, or decoding a line, costs more than all the rest. So a word keeps each recent
// answer, below the upper bits of its key.
template <class Work>
Word remembered(Word key, const Work &work) {
  constexpr Word answer_mask = 0xfffff;
  static std::atomic<Word> answers[1024];
  key *= 0x9e3779b97f4a7c15;
  std::atomic<Word> &kept = answers[key >> 54];
  key <<= 10;
  Word entry = kept.load(relaxed);
  if ((entry ^ key) & ~answer_mask)
    kept.store(entry = (key & ~answer_mask) | (work() & answer_mask), relaxed);
  return entry & answer_mask;
}

} // namespace

void find_python() {
  const unsigned long *version;
  const char *base_type;
  if (!find(version, "Py_Version") || !find(base_type, "PyBaseObject_Type") ||
      !find(code_type, "PyCode_Type") || !find(is_initialized, "Py_IsInitialized") ||
      !find(this_thread, "PyGILState_GetThisThreadState") || !find(line_at, "PyCode_Addr2Line"))
    return;
  // A free-threaded build gives every object a larger header.
  if (field<long>(base_type, type_basic_size) != 16)
    return;
  for (const Layout &known : layouts)
    if (known.version == *version >> 16)
      layout = &known;
}

PythonLine python_line() {
  const Layout *offsets = layout.load(std::memory_order_acquire);
  const char *thread = offsets && is_initialized() ? this_thread() : nullptr;
  if (!thread)
    return {};
  const char *frame = field(thread, offsets->thread_frame);
  if (frame && offsets->c_frame_frame >= 0)
    frame = field(frame, offsets->c_frame_frame);
  for (; frame; frame = field(frame, offsets->frame_previous)) {
    // From 3.14 the low bits are a tag.
    const auto code =
        reinterpret_cast<const char *>(field<Word>(frame, offsets->frame_code) & ~3ul);
    if (!code || field(code, object_type) != code_type)
      continue;
    const char *name = field(code, code_file);
    const String file(name);
    const Word code_key = (reinterpret_cast<Word>(code) * 31 + reinterpret_cast<Word>(name)) * 31 +
                          field<Word>(code, code_size) * 1021 + file.length;
    if (remembered(code_key, [&] { return file.is_front_end(); }))
      continue;
    const int offset =
        field(frame, frame_instruction) - code - field<long>(code_type, type_basic_size);
    const Word hash = file.hash();
    const Word line = remembered(hash + code_key * 1021 + offset, [&] {
      const int found = line_at(code, offset);
      return found > 0 ? found : 0;
    });
    if (line)
      return {name, line, hash + line};
  }
  return {};
}

// The file's name with Python's own escapes, and the line.
void PythonLine::describe(Text &text) const {
  char escaped[1024];
  std::size_t used = 0;
  if (file_object) {
    const String file(file_object);
    for (std::size_t index = 0; index < file.length && used + 11 < sizeof escaped; ++index)
      if (const std::uint32_t character = file.at(index); character < 128 && character != '\\')
        escaped[used++] = character;
      else
        used += std::snprintf(escaped + used, 11, "\\U%08x", character);
  }
  escaped[used] = 0;
  text.add(escaped);
  text.add(line);
}

} // namespace profile

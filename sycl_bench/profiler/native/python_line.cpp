// The Python line behind a call, read from CPython's private frames as faulthandler does.
//
// The public API needs the GIL, which dpctl and the launcher release around a call, and taking it
// back could deadlock the program. A thread's own frames cannot change while it is in native code.
#include "profile.hpp"

#include <cstdio>
#include <dlfcn.h>
#include <initializer_list>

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
constexpr int code_size = 16, code_file = 112, code_qualified_name = 128;
constexpr int string_length = 16, string_state = 32;

// Array libraries, whose lines mean nothing to the program's author.
constexpr const char *front_ends[] = {"-packages/dpnp/",
                                      "-packages/dpctl/",
                                      "-packages/numpy/",
                                      "-packages/numba_dpex/",
                                      "-packages/torch/",
                                      "-packages/triton/",
                                      "-packages/intel_extension_for_",
                                      "-packages/onedal/",
                                      "-packages/sklearnex/",
                                      "/array_api_compat/",
                                      "/sycl_bench/launcher/",
                                      "/sycl_bench/profiler/",
                                      "/contextlib.py",
                                      "<frozen ",
                                      "<shim>"};

std::atomic<const Layout *> layout;
const char *code_type;
int (*is_initialized)();
const char *(*this_thread)();
int (*line_at)(const char *code, int offset);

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

  // With Python's own escapes.
  void describe(Text &text) const {
    for (std::size_t index = 0; index < length; ++index) {
      char escaped[12];
      const bool is_plain = at(index) < 128 && at(index) != '\\';
      text.append(escaped, std::snprintf(escaped, 12, is_plain ? "%c" : "\\U%08x", at(index)));
    }
    text.add("");
  }
};

// Searching a name, or decoding a line, costs more than all the rest. So a word keeps each recent
// answer, below the upper bits of its key.
template <class Work>
Word remembered(Word key, const Work &work) {
  constexpr Word answer_mask = 0xfffff;
  static std::atomic<Word> answers[1024] = {};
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
    // By content, since Python reuses the addresses of what it frees.
    const Word hash = hash_of(file.data, file.length * file.width);
    const Word line = remembered(hash + code_key * 1021 + offset, [&] {
      const int found = line_at(code, offset);
      return found > 0 ? found : 0;
    });
    if (line)
      return {code, line, hash + line};
  }
  return {};
}

// The file, the function and the line.
void PythonLine::describe(Text &text) const {
  for (const int name : {code_file, code_qualified_name})
    code ? String(field(code, name)).describe(text) : text.add("");
  text.add(line);
}

} // namespace profile

// The Python line behind a call, read from CPython's private frames as faulthandler does.
//
// The public API needs the GIL, which dpctl and the launcher release around a call, and taking it
// back could deadlock the program. A thread's own frames cannot change while it is in native code.
#include "profile.hpp"

#include <cstdio>
#include <dlfcn.h>
#include <initializer_list>
#include <sys/uio.h>
#include <unistd.h>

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
constexpr int code_size = 16, code_file = 112, code_qualified_name = 128, code_line_table = 136;
constexpr int bytes_length = 16, bytes_data = 32;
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
const char *code_type, *string_type;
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
      text.append(escaped, escape(index, escaped));
    }
    text.add("");
  }

  void describe(FixedText &text) const {
    char escaped[FixedText::longest] = {};
    for (std::size_t index = 0, size = 0; index < length && size + 12 < sizeof escaped; ++index)
      size += escape(index, escaped + size);
    text.add(escaped);
  }

  int escape(std::size_t index, char *escaped) const {
    const bool is_plain = at(index) < 128 && at(index) != '\\';
    return std::snprintf(escaped, 12, is_plain ? "%c" : "\\U%08x", at(index));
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

// PyCode_Addr2Line reads a code object's table of lines from its start, which takes quadratic time
// in a long script. This goes on from the thread's last answer. CPython's InternalDocs give the
// format.
long line_in(const char *code, Word code_key, long offset) {
  static __thread struct {
    Word code_key;
    long index, offset, line;
  } entry __attribute__((tls_model("initial-exec")));
  if (entry.code_key != code_key || entry.offset > offset)
    entry = {code_key, 0, 0, line_at(code, -1)};
  const char *table = field(code, code_line_table);
  const auto bytes = reinterpret_cast<const unsigned char *>(table + bytes_data);
  for (const long length = field<long>(table, bytes_length); entry.index < length;) {
    constexpr int one_line_form = 10, no_columns_form = 13, no_location = 15;
    const int form = bytes[entry.index] >> 3 & 15;
    long step = form > one_line_form && form < no_columns_form ? form - one_line_form : 0;
    if (form >= no_columns_form && form != no_location) {
      for (long at = entry.index + 1, shift = 0, more = 1; more; ++at, shift += 6) {
        step |= long{bytes[at] & 63} << shift;
        more = bytes[at] & 64;
      }
      step = step & 1 ? -(step >> 1) : step >> 1;
    }
    const long end = entry.offset + 2 * ((bytes[entry.index] & 7) + 1);
    if (offset < end)
      return form == no_location ? 0 : entry.line + step;
    entry.offset = end;
    entry.line += step;
    while (++entry.index < length && !(bytes[entry.index] & 128)) {
    }
  }
  return 0;
}

// Null unless it can be read. A signal may arrive while CPython has set up only half of a frame.
const char *checked_field(const char *object, int offset) {
  const char *value = nullptr;
  const iovec into = {&value, sizeof value};
  const iovec from = {const_cast<char *>(object) + offset, sizeof value};
  return object && process_vm_readv(getpid(), &into, 1, &from, 1, 0) > 0 ? value : nullptr;
}

} // namespace

void find_python() {
  const unsigned long *version;
  const char *base_type;
  if (!find(version, "Py_Version") || !find(base_type, "PyBaseObject_Type") ||
      !find(code_type, "PyCode_Type") || !find(string_type, "PyUnicode_Type") ||
      !find(is_initialized, "Py_IsInitialized") ||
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
      const long found = line_in(code, hash + code_key, offset);
      return found > 0 ? found : 0;
    });
    if (line)
      return {code, line, hash + line};
  }
  return {};
}

void describe_running_python(FixedText &text) {
  const Layout *offsets = layout.load(std::memory_order_acquire);
  const char *code = nullptr;
  if (const char *thread = offsets && is_initialized() ? this_thread() : nullptr) {
    const char *frame = checked_field(thread, offsets->thread_frame);
    if (offsets->c_frame_frame >= 0)
      frame = checked_field(frame, offsets->c_frame_frame);
    const auto tagged = reinterpret_cast<Word>(checked_field(frame, offsets->frame_code));
    code = reinterpret_cast<const char *>(tagged & ~3ul);
  }
  const bool is_code = code && checked_field(code, object_type) == code_type;
  for (const int offset : {code_file, code_qualified_name}) {
    const char *name = is_code ? checked_field(code, offset) : nullptr;
    name &&checked_field(name, object_type) == string_type ? String(name).describe(text)
                                                           : text.add("");
  }
}

// The file, the function and the line.
void PythonLine::describe(Text &text) const {
  for (const int name : {code_file, code_qualified_name})
    code ? String(field(code, name)).describe(text) : text.add("");
  text.add(line);
}

} // namespace profile

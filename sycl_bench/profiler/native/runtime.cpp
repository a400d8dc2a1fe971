// Finds the libsycl that the program has loaded, and in it the private functions that the witnesses
// watch. Those are local symbols, so they are read from the library's file.
#include "profile.hpp"

#include <cstdio>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace profile {

Range add_command_group, complete_host_task, create_kernel, remove_buffer;
int kernel_name_offset, kernel_object_offset;

namespace {

struct Loaded {
  struct {
    const char *path;
    Word base;
  } each[4];
  int count = 0;
};

std::atomic<void *> library;

bool starts_with(const char *text, const char *start) {
  return std::strncmp(text, start, std::strlen(start)) == 0;
}

Loaded loaded_runtimes() {
  Loaded loaded;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) -> int {
        Loaded &found = *static_cast<Loaded *>(data);
        const char *name = basename(object->dlpi_name);
        if (starts_with(name, "libsycl.so") || starts_with(name, "libsycl-preview.so"))
          found.each[found.count++] = {object->dlpi_name, object->dlpi_addr};
        return found.count == 4;
      },
      &loaded);
  return loaded;
}

// The loader's own name for a library may be relative to a folder that the program has left.
struct MappedFile {
  char *line = nullptr;
  const char *path = "";

  explicit MappedFile(Word base) {
    std::FILE *maps = std::fopen("/proc/self/maps", "re");
    for (std::size_t room = 0; maps && !*path && getline(&line, &room, maps) > 0;)
      if (const char *name = std::strchr(line, '/');
          name && std::strtoul(line, nullptr, 16) == base) {
        line[std::strcspn(line, "\n")] = 0;
        path = name;
      }
    if (maps)
      std::fclose(maps);
  }
  ~MappedFile() { std::free(line); }
};

// The largest match wins, over the parts that a compiler splits off a function.
void match(const char *name, const Elf64_Sym &symbol, Word base) {
  const struct {
    Range &range;
    const char *start;
  } wanted[] = {
      {add_command_group, "_ZN4sycl3_V16detail9Scheduler5addCGE"},
      {complete_host_task, "_ZN4sycl3_V16detail9Scheduler24NotifyHostTaskCompletionE"},
      {remove_buffer, "_ZN4sycl3_V16detail9Scheduler18removeMemoryObjectE"},
      {create_kernel, "_ZN4sycl3_V16detail14ProgramManager17getOrCreateKernelERNS1_12context_impl"},
  };
  for (const auto &[range, start] : wanted)
    if (symbol.st_size > range.size && starts_with(name, start)) {
      range.begin = base + symbol.st_value;
      range.size = symbol.st_size;
    }
}

void find_ranges(const char *path, Word base) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return;
  const std::size_t size = lseek(file, 0, SEEK_END);
  void *memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (memory == MAP_FAILED)
    return;
  const auto bytes = static_cast<const char *>(memory);
  const auto &elf = *static_cast<const Elf64_Ehdr *>(memory);
  const auto sections = reinterpret_cast<const Elf64_Shdr *>(bytes + elf.e_shoff);
  const bool has_sections = elf.e_shoff + elf.e_shnum * sizeof *sections <= size;
  for (int section = 0; has_sections && section < elf.e_shnum; ++section) {
    const Elf64_Shdr &table = sections[section];
    if (table.sh_type != SHT_SYMTAB)
      continue;
    const auto symbols = reinterpret_cast<const Elf64_Sym *>(bytes + table.sh_offset);
    const char *names = bytes + sections[table.sh_link].sh_offset;
    for (std::size_t index = 0; index < table.sh_size / sizeof *symbols; ++index)
      match(names + symbols[index].st_name, symbols[index], base);
  }
  munmap(memory, size);
}

// Also at the start and the end, so that a libsycl with no known entry point is still noticed.
__attribute__((constructor, destructor)) void log_runtimes() {
  const Loaded loaded = loaded_runtimes();
  for (int index = 0; index < loaded.count; ++index) {
    Text text;
    text.add(MappedFile(loaded.each[index].base).path);
    if (Header *log = log_header(); log && !log_record(Entry::runtime, 0, 0, text))
      ++log->lost_calls;
  }
  if (loaded.count)
    note_libraries();
}

// It takes no lock, which could deadlock with the loader's. Threads that race find the same.
void attach() {
  const Loaded loaded = loaded_runtimes();
  if (loaded.count == 0)
    return;
  log_runtimes();
  const MappedFile file(loaded.each[0].base);
  find_ranges(file.path, loaded.each[0].base);
  if (Header *log = log_header(); log && add_command_group.size == 0)
    ++log->lost_calls;
  // A major version fixes the handler's layout, which is in sycl/handler.hpp.
  if (starts_with(basename(file.path), "libsycl.so.8"))
    kernel_object_offset = 88, kernel_name_offset = 80;
  if (starts_with(basename(file.path), "libsycl.so.9"))
    kernel_object_offset = 80, kernel_name_offset = 64;
  find_python();
  calibrate_clock();
  // dpctl loads libsycl privately, where RTLD_NEXT does not reach.
  library = dlopen(loaded.each[0].path, RTLD_LAZY | RTLD_NOLOAD);
}

} // namespace

// Their imports tell whether the program uses an entry point that we do not know.
void note_libraries() {
  static std::atomic<std::uint64_t> noted_loads;
  const bool is_unchanged = dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *) -> int {
        const bool is_program = !*object->dlpi_name; // It comes first.
        if (is_program && noted_loads.exchange(object->dlpi_adds) == object->dlpi_adds)
          return true;
        if (char *path = realpath(is_program ? "/proc/self/exe" : object->dlpi_name, nullptr)) {
          log_note("loaded", path);
          std::free(path);
        }
        return false;
      },
      nullptr);
  if (!is_unchanged)
    list_libraries_for_samples();
}

// The backend's number, the device's type and its name.
void describe_device(const void *queue, Text &text) {
  static Lazy<char(const void *)> backend_of("_ZNK4sycl3_V15queue11get_backendEv");
  static Lazy<Word(void *, const void *)> device_of("_ZNK4sycl3_V15queue10get_deviceEv");
  static Lazy<bool(void *)> is_cpu("_ZNK4sycl3_V16device6is_cpuEv");
  static Lazy<void(char **, void *)> name_of(
      "_ZNK4sycl3_V16device13get_info_implINS0_4info6device4nameEEENS0_6detail11ABINeutralTINS6_"
      "19is_device_info_descIT_E11return_typeEE4typeEv");
  static Lazy<void(void *)> delete_array("_ZdaPv");
  char *name = nullptr;
  Word device[2] = {}; // In libsycl 8 a shared_ptr. Its platform keeps it to the end anyway.
  const bool is_known = queue && kernel_name_offset;
  if (is_known) {
    (*device_of)(device, queue);
    (*name_of)(&name, device);
  }
  text.add(is_known ? (*backend_of)(queue) : Word{0});
  text.add(is_known && (*is_cpu)(device) ? "cpu" : "gpu");
  text.add(name);
  if (name)
    (*delete_array)(name);
}

void *next_function(const char *name) {
  return dlsym(RTLD_NEXT, name);
}

void *optional_function(const char *name) {
  if (!library)
    attach();
  // RTLD_NEXT first, so that a library which the user preloads keeps its place.
  void *function = next_function(name);
  return !function && library ? dlsym(library, name) : function;
}

void *runtime_function(const char *name) {
  void *function = optional_function(name);
  if (!function) {
    dprintf(2, "sycl-bench: the program calls %s, which its libsycl lacks\n", name);
    _exit(127);
  }
  return function;
}

} // namespace profile

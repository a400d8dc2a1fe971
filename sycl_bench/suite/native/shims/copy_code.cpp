// Gives a process its own copy of the code that it has run so far.
//
// Processes share a file's pages through the page cache, and how those lie in physical memory moves
// a launch by up to several percent. That would be the same for every process of one side. With a
// copy each, it is noise between processes, which the intervals allow for.
#include <algorithm>
#include <cstdint>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace {

const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);

// Without the page map, all pages count as used.
std::vector<bool> used_pages(std::uintptr_t begin, std::size_t pages) {
  std::vector<std::uint64_t> entries(pages, ~0ull);
  const int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  [[maybe_unused]] const auto bytes = pread(page_map, entries.data(), pages * sizeof entries[0],
                                            begin / page_bytes * sizeof entries[0]);
  close(page_map);
  std::vector<bool> used;
  for (const std::uint64_t entry : entries)
    used.push_back(entry >> 63); // "present"
  return used;
}

// The kernel copies a page on the first write. Since Linux 5.14 it can do many in one call.
void copy_pages(char *begin, std::size_t pages) {
  constexpr int populate_write = 23;
  if (madvise(begin, pages * page_bytes, populate_write))
    for (volatile char *byte = begin; pages--; byte += page_bytes)
      *byte = *byte;
}

bool copy_segment(std::uintptr_t begin, std::uintptr_t end) {
  begin -= begin % page_bytes;
  const auto used = used_pages(begin, (end - begin + page_bytes - 1) / page_bytes);
  char *const code = reinterpret_cast<char *>(begin);
  if (mprotect(code, end - begin, PROT_READ | PROT_WRITE | PROT_EXEC))
    return false;
  for (auto first = used.begin(); (first = std::find(first, used.end(), true)) != used.end();) {
    const auto last = std::find(first, used.end(), false);
    copy_pages(code + (first - used.begin()) * page_bytes, last - first);
    first = last;
  }
  return !mprotect(code, end - begin, PROT_READ | PROT_EXEC);
}

// These are the same files on every side, and a third of the pages.
bool is_of_system(const char *path) {
  return !fnmatch("?(/usr)/lib*/@(ld-linux*|libc|libm|libgcc_s|libstdc++).so*", path, FNM_EXTMATCH);
}

int copy_library(dl_phdr_info *library, std::size_t, void *) {
  if (is_of_system(library->dlpi_name))
    return 0;
  const auto is_copied = [&](const ElfW(Phdr) &segment) {
    const std::uintptr_t begin = library->dlpi_addr + segment.p_vaddr;
    const bool is_code = segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X);
    const bool is_kernels = begin == getauxval(AT_SYSINFO_EHDR);
    return !is_code || is_kernels || copy_segment(begin, begin + segment.p_memsz);
  };
  return !std::all_of(library->dlpi_phdr, library->dlpi_phdr + library->dlpi_phnum, is_copied);
}

} // namespace

// False where the system forbids writing to code, as some SELinux policies do.
extern "C" __attribute__((visibility("default"))) bool sycl_bench_copy_code() {
  return !dl_iterate_phdr(copy_library, nullptr);
}

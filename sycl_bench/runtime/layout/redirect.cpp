// An LD_AUDIT library that makes a process load the shifted copy of each binary that has one.
//
// SYCL_BENCH_LAYOUT names a folder with a link to each copy, called DEVICE-INODE after its
// original. A folder DEVICE-INODE+ appears there once that copy has been asked for. The loader
// would give this library a libc of its own, at a cost to every start, so it uses none.
#include <cstddef>
#include <cstdint>
#include <sys/stat.h>
#include <sys/syscall.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr std::size_t most_bytes = 4096;
const char *folder;
char copy[most_bytes]; // The loader's lock guards it.

long call(long number, const void *first, const void *second, long third = 0) {
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return number;
}

char *append_number(char *end, std::uint64_t number) {
  if (number >= 10)
    end = append_number(end, number / 10);
  *end = '0' + number % 10;
  return end + 1;
}

// Null if the file has none.
char *copy_of(const char *path) {
  struct stat status;
  if (!folder || call(SYS_stat, path, &status))
    return nullptr;
  char link[most_bytes + 64], *end = link;
  for (const char *next = folder; *next && end < link + most_bytes;)
    *end++ = *next++;
  *end++ = '/';
  end = append_number(end, status.st_dev);
  *end++ = '-';
  end = append_number(end, status.st_ino);
  *end = 0;
  const long bytes = call(SYS_readlink, link, copy, most_bytes - 1);
  if (bytes < 0)
    return nullptr;
  copy[bytes] = 0;
  end[0] = '+', end[1] = 0;
  call(SYS_mkdir, link, reinterpret_cast<const void *>(0700));
  return copy;
}

// The kernel has mapped the program itself by now, so its copy has to start anew.
__attribute__((constructor)) void start(int, char **arguments, char **environment) {
  for (char **variable = environment; *variable; ++variable) {
    const char *wanted = "SYCL_BENCH_LAYOUT=", *given = *variable;
    while (*wanted && *wanted == *given)
      ++wanted, ++given;
    if (!*wanted)
      folder = given;
  }
  if (const char *program = copy_of("/proc/self/exe"))
    call(SYS_execve, program, arguments, reinterpret_cast<long>(environment));
}

} // namespace

EXPORT unsigned la_version(unsigned) {
  return 1;
}

// The loader asks about each name that it is given, and about each path that it then tries.
EXPORT const char *la_objsearch(const char *name, std::uintptr_t *, unsigned) {
  for (const char *next = name; *next; ++next)
    if (*next == '/')
      return copy_of(name) ? copy : name;
  return name;
}

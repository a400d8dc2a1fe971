// Keeps this library in a child whose parent gives it an environment of its own, as a script does
// that sets LD_PRELOAD to an allocator. That child's submissions would be missing from the count.
//
// All this may run between vfork and exec, so it allocates only on the stack and takes no lock.
#include "profile.hpp"

#include <alloca.h>
#include <cstdarg>
#include <cstdio>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>
#include <utility>

namespace profile {
namespace {

using Strings = char *const *;
using Execute = int(const char *, Strings, Strings);
using Spawn = int(pid_t *, const char *, const posix_spawn_file_actions_t *,
                  const posix_spawnattr_t *, Strings, Strings);

constexpr char preload_name[] = "LD_PRELOAD=", folder_name[] = "SYCL_BENCH_PROFILE=";
// AddressSanitizer refuses to start unless it is the first library.
constexpr char asan_name[] = "ASAN_OPTIONS=", asan_value[] = "verify_asan_link_order=0";

Lazy<Execute, next_function> real_execve("execve"), real_execvpe("execvpe");
Lazy<Spawn, next_function> real_spawn("posix_spawn"), real_spawnp("posix_spawnp");
Lazy<int(int, Strings, Strings), next_function> real_fexecve("fexecve");
const char *watcher;

__attribute__((constructor)) void start() {
  *real_execve, *real_execvpe, *real_spawn, *real_spawnp, *real_fexecve;
  // LD_PRELOAD splits a path at spaces, so such a library was found by its name alone.
  if (Dl_info self; dladdr(&watcher, &self))
    watcher = std::strchr(self.dli_fname, ' ') ? basename(self.dli_fname) : self.dli_fname;
}

bool sets(const char *variable, const char *name) {
  return std::strncmp(variable, name, std::strlen(name)) == 0;
}

const char *value_of(const char *name, Strings environment) {
  for (; environment && *environment; ++environment)
    if (sets(*environment, name))
      return *environment + std::strlen(name);
  return "";
}

template <class Start>
auto with_watcher(const char *file, Strings given, const Start &start_child) {
  log_note("started", file ? basename(file) : "");
  const char *preload = value_of(preload_name, given), *folder = value_of(folder_name, given);
  const bool is_preloaded = watcher && std::strstr(preload, basename(watcher));
  if (!watcher || !*log_folder() || (is_preloaded && *folder))
    return start_child(given);

  const struct {
    const char *name, *ours, *theirs;
  } wanted[] = {
      {preload_name, is_preloaded ? "" : watcher, preload},
      {folder_name, *folder ? "" : log_folder(), folder},
      {asan_name, asan_value, value_of(asan_name, given)},
  };
  std::size_t count = 0;
  while (given && given[count])
    ++count;
  const auto mended = static_cast<char **>(alloca((count + 4) * sizeof(char *)));
  char **next = mended;
  for (const auto &[name, ours, theirs] : wanted) {
    const std::size_t bytes = std::strlen(name) + std::strlen(ours) + std::strlen(theirs) + 2;
    *next = static_cast<char *>(alloca(bytes));
    stpcpy(stpcpy(stpcpy(stpcpy(*next++, name), ours), *ours && *theirs ? ":" : ""), theirs);
  }
  for (std::size_t index = 0; index < count; ++index)
    if (char *variable = given[index];
        !sets(variable, preload_name) && !sets(variable, folder_name) && !sets(variable, asan_name))
      *next++ = variable;
  *next = nullptr;
  return start_child(mended);
}

// For system and popen, which take the process's own environment.
template <class Start>
auto with_watched_shell(const Start &start_shell) {
  return with_watcher("sh", environ, [&](Strings environment) {
    if (environment == environ)
      return start_shell();
    char **const programs = std::exchange(environ, const_cast<char **>(environment));
    const auto result = start_shell();
    environ = programs;
    return result;
  });
}

} // namespace

#define EXECUTE(name, name_with_environment)                                                       \
  EXPORT Execute watched_##name_with_environment __asm__(#name_with_environment);                  \
  int watched_##name_with_environment(const char *file, Strings arguments, Strings given) {        \
    return with_watcher(file, given, [&](Strings environment) {                                    \
      return (*real_##name_with_environment)(file, arguments, environment);                        \
    });                                                                                            \
  }                                                                                                \
  EXPORT int watched_##name(const char *, Strings) __asm__(#name);                                 \
  int watched_##name(const char *file, Strings arguments) {                                        \
    return watched_##name_with_environment(file, arguments, environ);                              \
  }

EXECUTE(execv, execve)
EXECUTE(execvp, execvpe)

// libc's own versions of these reach execve without passing through ours.
#define EXECUTE_LIST(name, execute, environment)                                                   \
  EXPORT int watched_##name(const char *, char *, ...) __asm__(#name);                             \
  int watched_##name(const char *file, char *first, ...) {                                         \
    std::va_list rest;                                                                             \
    std::size_t count = 1;                                                                         \
    va_start(rest, first);                                                                         \
    for (char *argument = first; argument; argument = va_arg(rest, char *))                        \
      ++count;                                                                                     \
    va_end(rest);                                                                                  \
    const auto arguments = static_cast<char **>(alloca(count * sizeof(char *)));                   \
    va_start(rest, first);                                                                         \
    for (std::size_t index = 0; index < count; ++index)                                            \
      arguments[index] = index ? va_arg(rest, char *) : first;                                     \
    const Strings given = environment;                                                             \
    va_end(rest);                                                                                  \
    return execute(file, arguments, given);                                                        \
  }

EXECUTE_LIST(execl, watched_execve, environ)
EXECUTE_LIST(execlp, watched_execvpe, environ)
EXECUTE_LIST(execle, watched_execve, va_arg(rest, Strings))

EXPORT int watched_fexecve(int, Strings, Strings) __asm__("fexecve");
int watched_fexecve(int file, Strings arguments, Strings given) {
  return with_watcher(nullptr, given, [&](Strings environment) {
    return (*real_fexecve)(file, arguments, environment);
  });
}

EXPORT int watched_system(const char *) __asm__("system");
int watched_system(const char *command) {
  static Lazy<int(const char *), next_function> real("system");
  return with_watched_shell([&] { return (*real)(command); });
}

EXPORT std::FILE *watched_popen(const char *, const char *) __asm__("popen");
std::FILE *watched_popen(const char *command, const char *mode) {
  static Lazy<std::FILE *(const char *, const char *), next_function> real("popen");
  return with_watched_shell([&] { return (*real)(command, mode); });
}

#define SPAWN(name)                                                                                \
  EXPORT Spawn watched_##name __asm__("posix_" #name);                                             \
  int watched_##name(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,    \
                     const posix_spawnattr_t *attributes, Strings arguments, Strings given) {      \
    return with_watcher(file, given, [&](Strings environment) {                                    \
      return (*real_##name)(child, file, actions, attributes, arguments, environment);             \
    });                                                                                            \
  }

SPAWN(spawn)
SPAWN(spawnp)

} // namespace profile

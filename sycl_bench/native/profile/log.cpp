// The file in which one process keeps its counts. It grows only when a record is added.
#include "profile.hpp"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

namespace profile {
namespace {

constexpr std::size_t most_bytes = 256 << 20, step_bytes = 16 << 10;

char folder[PATH_MAX - 16], path[PATH_MAX];
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<Header *> header;
std::size_t file_bytes;
bool tried;

// The room is claimed, since writing to a hole of a mapped file on a full disk kills the process.
// No descriptor is kept, since a program may close those that it does not know.
bool grow() {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0)
    return false;
  errno = posix_fallocate(file, file_bytes, step_bytes);
  const bool grown = errno == 0;
  close(file);
  file_bytes += grown ? step_bytes : 0;
  return grown;
}

void create() {
  std::snprintf(path, sizeof path, "%s/log-XXXXXX", folder);
  const int file = mkostemp(path, O_CLOEXEC);
  void *memory = MAP_FAILED;
  if (file >= 0 && grow())
    memory = mmap(nullptr, most_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) {
    const auto created = static_cast<Header *>(memory);
    created->process = getpid();
    created->used_bytes = sizeof(Header);
    header = created;
  } else if (errno != ENOENT) { // with the folder gone, the profile is over
    dprintf(2, "sycl-bench: process %d is not counted: %s: %m\n", getpid(), folder);
  }
  if (file >= 0)
    close(file);
}

void start_afresh() {
  mutex = PTHREAD_MUTEX_INITIALIZER;
  header = nullptr;
  file_bytes = 0;
  tried = false;
}

// Read now, since the program may change its environment.
void read_folder() {
  if (const char *given = std::getenv("SYCL_BENCH_PROFILE"); given && !*folder)
    std::snprintf(folder, sizeof folder, "%s", given);
}

__attribute__((constructor)) void start() {
  read_folder();
  pthread_atfork(nullptr, nullptr, start_afresh);
}

} // namespace

void Text::add(const char *string) {
  constexpr std::size_t kept_for_ends = 64;
  const std::size_t room = sizeof bytes - used;
  const std::size_t most = room > kept_for_ends ? room - kept_for_ends : 0;
  const std::size_t length = string ? strnlen(string, most < 1024 ? most : 1024) : 0;
  if (length)
    std::memcpy(bytes + used, string, length);
  used += length;
  bytes[used++] = 0;
}

void Text::add(Word number) {
  char digits[24];
  std::snprintf(digits, sizeof digits, "%lu", number);
  add(digits);
}

const char *log_folder() {
  return folder;
}

Header *log_header() {
  if (Header *open = header.load(std::memory_order_acquire))
    return open;
  pthread_mutex_lock(&mutex);
  read_folder(); // another library's constructor may submit before ours has run
  if (!tried && *folder)
    create();
  tried = true;
  pthread_mutex_unlock(&mutex);
  return header;
}

Record *log_record(Entry entry, std::uint8_t command_type, std::uint8_t seen, std::uint64_t began,
                   const Text &text) {
  Header *log = log_header();
  if (!log)
    return nullptr;
  pthread_mutex_lock(&mutex);
  const std::size_t begin = log->used_bytes;
  const std::size_t end = begin + sizeof(Record) + (text.size() + 7) / 8 * 8;
  Record *record = nullptr;
  if (end <= most_bytes && (end <= file_bytes || grow())) {
    char *place = reinterpret_cast<char *>(log) + begin;
    record = reinterpret_cast<Record *>(place);
    record->first_began = began;
    record->text_bytes = text.size();
    record->entry = entry;
    record->command_type = command_type;
    record->seen = seen;
    std::memcpy(place + sizeof(Record), text.data(), text.size());
    log->used_bytes = end;
  }
  pthread_mutex_unlock(&mutex);
  return record;
}

} // namespace profile

// The file in which one process keeps its counts. It grows only when a record is added.
#include "profile.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <initializer_list>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace profile {

std::atomic<long> submissions_to_skip;

namespace {

constexpr std::size_t most_bytes = 256 << 20, step_bytes = 16 << 10;

char folder[1024], path[sizeof folder + 32];
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<Header *> header;
std::size_t file_bytes;
bool tried;

// Space is allocated, since writing to a hole of a mapped file on a full disk kills the process.
// No descriptor is kept, since a program may close those that it does not know.
bool grow() {
  if (rlimit limit;
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && file_bytes + step_bytes > limit.rlim_cur)
    return false; // SIGXFSZ would kill it too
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
  char number[24] = {};
  std::snprintf(path, sizeof path, "%s/skip", folder);
  submissions_to_skip = readlink(path, number, sizeof number - 1) > 0 ? std::atol(number) : 0;
  for (const char *size :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE"})
    if (const char *ranks = std::getenv(size))
      log_note("ranks", ranks);

  std::snprintf(path, sizeof path, "%s/log-%d-XXXXXX", folder, getpid());
  const int file = mkostemp(path, O_CLOEXEC);
  void *memory = MAP_FAILED;
  if (file >= 0 && grow())
    memory = mmap(nullptr, most_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) {
    const auto created = static_cast<Header *>(memory);
    created->process = getpid();
    created->used_bytes = sizeof(Header);
    header = created;
  } else if (file < 0 && errno != ENOENT) {
    // An empty file reports the loss by itself, and with the folder gone the profile is over.
    dprintf(2, "sycl-bench: process %d is not counted: %s: %m\n", getpid(), folder);
  }
  if (file >= 0)
    close(file);
}

void read_folder() {
  if (const char *given = std::getenv("SYCL_BENCH_PROFILE"))
    std::snprintf(folder, sizeof folder, "%s", given);
}

void start_afresh() {
  mutex = PTHREAD_MUTEX_INITIALIZER;
  header = nullptr;
  file_bytes = 0;
  tried = false;
  read_folder();
}

// The folder is read now, since the program may change its environment.
__attribute__((constructor)) void start() {
  read_folder();
  pthread_atfork(nullptr, nullptr, start_afresh);
}

} // namespace

void Text::append(const char *part, std::size_t length) {
  char *grown = static_cast<char *>(std::realloc(bytes, size + length));
  is_whole &= grown != nullptr;
  if (!grown)
    return;
  bytes = grown;
  std::memcpy(bytes + size, part, length);
  size += length;
}

void Text::add(const char *string) {
  append(string ? string : "", string ? std::strlen(string) + 1 : 1);
}

void Text::add(Word number) {
  char digits[24];
  std::snprintf(digits, sizeof digits, "%lu", number);
  add(digits);
}

void FixedText::add(const char *string) {
  const std::size_t length = string ? strnlen(string, longest - 1) : 0;
  std::memcpy(bytes + size, string ? string : "", length);
  bytes[size + length] = 0;
  size += length + 1;
}

void FixedText::add(Word number) {
  char digits[24] = {}, *first = digits + sizeof digits - 1;
  do
    *--first = '0' + number % 10;
  while (number /= 10);
  add(first);
}

const char *log_folder() {
  return folder;
}

Header *log_header() {
  if (Header *open = header.load(std::memory_order_acquire))
    return open;
  pthread_mutex_lock(&mutex);
  if (!*folder) // another library's constructor may submit before ours has run
    read_folder();
  if (!tried && *folder)
    create();
  tried = true;
  pthread_mutex_unlock(&mutex);
  return header;
}

Record *log_record(Entry entry, std::uint8_t command_type, std::uint16_t seen, const Text &text) {
  Header *log = log_header();
  if (!log || !text.is_whole)
    return nullptr;
  pthread_mutex_lock(&mutex);
  const std::size_t begin = log->used_bytes;
  const std::size_t end = begin + sizeof(Record) + (text.size + 7) / 8 * 8;
  while (end <= most_bytes && end > file_bytes && grow()) {
  }
  Record *record = nullptr;
  if (end <= file_bytes) {
    char *place = reinterpret_cast<char *>(log) + begin;
    record = reinterpret_cast<Record *>(place);
    record->text_bytes = text.size;
    record->entry = entry;
    record->command_type = command_type;
    record->seen = seen;
    std::memcpy(place + sizeof(Record), text.bytes, text.size);
    log->used_bytes = end;
  }
  pthread_mutex_unlock(&mutex);
  return record;
}

// A note is a symbolic link to its text. Making one takes no lock, no heap and no descriptor, and
// equal notes from many processes become one.
void log_note(const char *subject, const char *text) {
  char link[sizeof folder + 48];
  const Word hash = hash_of(text, std::strlen(text));
  std::snprintf(link, sizeof link, "%s/%s-%lx", folder, subject, hash);
  [[maybe_unused]] const bool is_new = *folder && symlink(text, link) == 0;
}

// For sycl_bench.profile(). Empty if this process cannot count.
extern "C" EXPORT const char *sycl_bench_log_path() {
  return log_header() ? path : "";
}

} // namespace profile

// Prints the sum from a linked library and from one opened by its path, then where in a page the
// code of each and its own lie, then the file beside it.
#include <cstdint>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <iostream>

extern "C" int sum();

int in_page(int (*function)()) {
  return reinterpret_cast<std::uintptr_t>(function) % 4096;
}

int own() {
  return 0;
}

int main(int, char **arguments) {
  const auto opened = reinterpret_cast<int (*)()>(dlsym(dlopen(arguments[1], RTLD_LAZY), "sum"));
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::cout << sum() << ' ' << opened() << ' ' << in_page(sum) << ' ' << in_page(opened) << ' '
            << in_page(own) << ' ' << std::ifstream(folder / "../data").rdbuf();
}

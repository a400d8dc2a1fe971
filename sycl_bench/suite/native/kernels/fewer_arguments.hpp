// Derives the counting kernel's SPIR-V for 33 to 79 arguments from that for 80. Files of their own
// would take 500 kB.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace sycl_bench {

constexpr std::uint32_t most_compiled_in_turn = 32, most_arguments = 80;

// Every function in count_80.spv takes the kernel's arguments. Each parameter that is dropped
// becomes a constant with the value that it would have had, so the kernel's own check still holds.
inline std::string with_fewer_arguments(std::string spirv, std::uint32_t arguments) {
  constexpr std::uint32_t header_words = 5, op_type_function = 33, op_constant = 43,
                          op_function = 54, op_function_parameter = 55, op_function_call = 57;

  // Both numbers have two digits, so the kernels' names keep their length.
  const auto mangled = [](std::uint32_t number) { return "ILi" + std::to_string(number) + "EE"; };
  const std::string old_name = mangled(most_arguments);
  for (auto at = spirv.find(old_name); at != spirv.npos; at = spirv.find(old_name, at + 1))
    spirv.replace(at, old_name.size(), mangled(arguments));

  std::vector<std::uint32_t> words(spirv.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), spirv.data(), words.size() * sizeof(std::uint32_t));
  std::vector<std::uint32_t> declarations(words.begin(), words.begin() + header_words), functions;
  std::uint32_t parameter = 0;
  for (std::size_t at = header_words; at < words.size(); at += words[at] >> 16) {
    const std::uint32_t operation = words[at] & 0xffff;
    std::uint32_t length = words[at] >> 16;
    if (operation == op_function)
      parameter = 0;
    if (operation == op_function_parameter && parameter++ >= arguments) {
      const std::uint32_t type = words[at + 1], id = words[at + 2];
      declarations.insert(declarations.end(), {4 << 16 | op_constant, type, id, parameter - 1});
      continue;
    }
    if (operation == op_type_function || operation == op_function_call)
      length -= most_arguments - arguments;
    auto &section = operation == op_function || !functions.empty() ? functions : declarations;
    section.push_back(length << 16 | operation);
    section.insert(section.end(), words.begin() + at + 1, words.begin() + at + length);
  }
  declarations.insert(declarations.end(), functions.begin(), functions.end());
  return {reinterpret_cast<const char *>(declarations.data()),
          declarations.size() * sizeof(std::uint32_t)};
}

} // namespace sycl_bench

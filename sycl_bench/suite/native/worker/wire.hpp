// The worker's end of suite/protocol.py: requests arrive as words, and replies leave as JSON.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sycl_bench {

struct Closed {};

// Reads a request's fields, which the caller must take in the order of their declaration.
class Words {
public:
  explicit Words(int descriptor) : stream(fdopen(descriptor, "r")) {}

  std::string text() {
    if (getdelim(&line, &capacity, '\0', stream) < 0)
      throw Closed{};
    return line;
  }
  std::size_t number() { return std::stoull(text()); }
  std::vector<std::string> list() {
    std::vector<std::string> words(number());
    for (std::string &word : words)
      word = text();
    return words;
  }

private:
  std::FILE *stream;
  char *line = nullptr;
  std::size_t capacity = 0;
};

struct Json {
  std::string text = "null";
};

// Bytes that are not ASCII pass as they are, and the parent decodes them.
inline Json json(const std::string &value) {
  std::string text = "\"";
  for (const unsigned char byte : value) {
    char escaped[8] = {static_cast<char>(byte)};
    if (byte < ' ' || byte == '"' || byte == '\\')
      std::snprintf(escaped, sizeof escaped, "\\u%04x", byte);
    text += escaped;
  }
  return {text + '"'};
}

inline Json json(bool value) {
  return {value ? "true" : "false"};
}

inline Json json(long value) {
  return {std::to_string(value)};
}

inline Json json(double value) {
  if (!std::isfinite(value))
    return {"NaN"};
  char text[32];
  return {
      {text, std::to_chars(text, text + sizeof text, value, std::chars_format::scientific).ptr}};
}

inline Json json(Json value) {
  return value;
}

template <class Item>
Json json(const std::vector<Item> &items) {
  std::string text;
  for (const Item &item : items)
    text += (text.empty() ? "" : ",") + json(item).text;
  return {'[' + text + ']'};
}

template <class Value>
Json json(const std::map<std::string, Value> &entries) {
  std::string text;
  for (const auto &[key, value] : entries)
    text += (text.empty() ? "" : ",") + json(key).text + ':' + json(value).text;
  return {'{' + text + '}'};
}

// One of the protocol's records, with its fields in the order of their declaration.
template <class... Fields>
Json record(const char *type, const Fields &...fields) {
  return {std::string("{\"$") + type + "\":" + json(std::vector<Json>{json(fields)...}).text + '}'};
}

} // namespace sycl_bench

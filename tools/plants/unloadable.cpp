// A library that links, and then does not load.
extern "C" int planted_absent;

extern "C" __attribute__((visibility("default"))) int read_absent() {
  return planted_absent;
}

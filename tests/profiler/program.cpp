// A program with known submissions. Its arguments are a SPIR-V file, a scene and a count. A comment
// that ends a line names that line for the tests.
#include "../../sycl_bench/native/include/sycl_bench_region.hpp"
#include "../../sycl_bench/suite/native/counter.hpp"

#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using Kernel = GroupKernel;
static const sycl::nd_range<1> one{1, 1};

static void launch(sycl::queue &queue, Kernel kernel, int count) {
  for (int index = 0; index < count; ++index)
    oneapi::nd_launch(queue, one, kernel); // launch
}

// Five times `count` submissions, two of each five through the scheduler.
static void mix(sycl::queue queue, Kernel kernel, char *memory, int count) {
  sycl::buffer<int> buffer(1);
  launch(queue, kernel, count);
  for (int index = 0; index < count; ++index) {
    queue.submit([&](sycl::handler &cgh) { cgh.parallel_for(one, kernel); });     // group
    queue.memcpy(memory, memory + 8, 8);                                          // copy
    queue.submit([&](sycl::handler &cgh) { cgh.memcpy(memory, memory + 8, 8); }); // group copy
    const auto with_accessor = [&](sycl::handler &cgh) {
      const sycl::accessor unused(buffer, cgh, sycl::read_write);
      cgh.parallel_for(one, kernel);
    };
    queue.submit(with_accessor); // accessor
  }
  queue.wait(); // wait
}

static void causes(sycl::queue queue, Kernel kernel, int count) {
  std::promise<void> release;
  const auto block = [&] { release.get_future().wait(); };
  queue.submit([&](sycl::handler &cgh) { cgh.host_task(block); }); // host task
  for (int index = 0; index < count; ++index)
    queue.parallel_for(one, kernel); // blocked
  release.set_value();
  queue.wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));

  sycl::queue other(sycl::context(queue.get_device()), queue.get_device());
  const sycl::event foreign = other.ext_oneapi_submit_barrier();
  queue.parallel_for(one, foreign, kernel); // other context
  queue.wait();
}

// Calls that submit nothing, and copies that the stub driver carries out inside the call.
static void parts(sycl::queue queue, Kernel kernel, int count) {
  constexpr std::size_t bytes = 16 << 20;
  const Region all("all");
  for (int index = 0; index < count; ++index) {
    const Region step("step");
    sycl::queue fresh(queue.get_context(), queue.get_device()); // queue
    char *memory = sycl::malloc_device<char>(2 * bytes, fresh); // allocate
    fresh.memcpy(memory, memory + bytes, bytes);                // large copy
    fresh.wait();
    sycl::free(memory, fresh);
    int value = 0;
    sycl::buffer<int> unused(&value, 1), used(&value, 1);
    queue.submit([&](sycl::handler &cgh) {
      const sycl::accessor access(used, cgh, sycl::read_write);
      cgh.parallel_for(one, kernel);
    });
  }
  std::thread(launch, std::ref(queue), kernel, 1).join();
}

// With most of a 32 KiB stack in use, as in a pool of light threads.
static void launch_on_small_stack(sycl::queue &queue, Kernel kernel) {
  std::function<void()> work = [&] {
    [[maybe_unused]] volatile char used[12 << 10] = {};
    launch(queue, kernel, 1);
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 10);
  const auto start = [](void *work) {
    return (*static_cast<std::function<void()> *>(work))(), work;
  };
  pthread_t thread;
  pthread_create(&thread, &attributes, start, &work);
  pthread_join(thread, nullptr);
}

static void burn(int milliseconds) {
  const auto used = [] {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  };
  for (const long end = used() + milliseconds; used() < end;)
    for (volatile int step = 0; step < 100'000; step = step + 1) {
    }
}

// Runs `work` on one CPU, for which three more threads compete.
template <typename Work>
static void beside_rivals(Work work) {
  cpu_set_t one_cpu = {};
  CPU_SET(sched_getcpu(), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);
  std::atomic<bool> done{false};
  std::vector<std::thread> rivals;
  for (int index = 0; index < 3; ++index)
    rivals.emplace_back([&] {
      while (!done) {
      }
    });
  {
    const Region region("crowded");
    work();
  }
  done = true;
  for (std::thread &rival : rivals)
    rival.join();
}

// A submission and other work each take so long.
static void crowded(sycl::queue &queue, int milliseconds) {
  beside_rivals([&] {
    queue.submit([&](sycl::handler &) { burn(milliseconds); }); // crowded
    burn(milliseconds);
  });
  queue.submit([&](sycl::handler &) { usleep(4000 * milliseconds); }); // asleep
}

// The thread that ran a host task builds the kernel behind it, and holds up the next submission.
static void crowded_build(sycl::queue &queue, const Kernel &kernel) {
  beside_rivals([&] {
    std::promise<void> submitted, ran;
    const auto block = [&] {
      submitted.get_future().wait();
      ran.set_value();
    };
    queue.submit([&](sycl::handler &cgh) { cgh.host_task(block); });
    launch(queue, kernel, 1);
    submitted.set_value();
    ran.get_future().wait();
    usleep(30'000);
    queue.submit([&](sycl::handler &cgh) { cgh.host_task([] {}); });
    queue.wait();
  });
}

static void copies(sycl::queue &queue, int count) {
  char *device = sycl::malloc_device<char>(64, queue),
       *shared = sycl::malloc_shared<char>(64, queue);
  char host[64] = {};
  sycl::buffer<int> buffer(16);
  for (int index = 0; index < count; ++index) {
    for (const auto &[to, from] : {std::pair(device, host + 0), std::pair(host + 0, device)})
      queue.memcpy(to, from, to == device ? 10 : 20);
    queue.submit([&](sycl::handler &cgh) { cgh.memcpy(shared, device, 30); });
    oneapi::memcpy(queue, device, shared, 40);
    queue.submit([&](sycl::handler &cgh) {
      cgh.copy(sycl::accessor(buffer, cgh, sycl::range(12), sycl::read_only), host + 0);
    });
  }
  queue.wait();
}

static void refused(sycl::queue &queue) {
  try {
    queue.submit([](sycl::handler &) { throw std::runtime_error("caught"); });
  } catch (const std::runtime_error &error) {
    std::cout << error.what() << '\n';
  }
}

int main(int, char **arguments) {
  const std::string scene = arguments[2];
  const int count = std::stoi(arguments[3]);
  std::ifstream spirv(arguments[1], std::ios::binary);
  register_image({std::istreambuf_iterator<char>(spirv), {}}, {GROUP_NAME});
  const auto in_order = [] { return sycl::queue(sycl::property::queue::in_order{}); };
  sycl::queue queue = in_order();
  if (scene == "idle")
    return count;
  Tally *tally = new (sycl::malloc_shared<Tally>(1, queue)) Tally{};
  const Kernel kernel = count_kernel<sycl::nd_item<1>>(tally);

  if (scene == "threads") {
    refused(queue);
    std::vector<std::thread> threads;
    for (int index = 0; index < 4; ++index)
      threads.emplace_back(mix, in_order(), kernel, sycl::malloc_device<char>(16, queue), count);
    for (std::thread &thread : threads)
      thread.join();
  } else if (scene == "crowded") {
    crowded(queue, count);
  } else if (scene == "burning") {
    const Region region("burning");
    launch(queue, kernel, 1);
    burn(count);
    queue.wait();
  } else if (scene == "crowded-build") {
    crowded_build(queue, kernel);
  } else if (scene == "copies") {
    copies(queue, count);
  } else if (scene == "causes") {
    causes(queue, kernel, count);
  } else {
    launch(queue, kernel, count);
    queue.wait();
  }
  if (scene == "parts") {
    parts(queue, kernel, count);
    launch_on_small_stack(queue, kernel);
  }
  std::cout << tally->launches << " kernels ran" << std::endl;

  if (scene == "fork" && fork() == 0) { // only the stub driver works on after a fork
    launch(queue, kernel, 2 * count);
    _exit(0);
  }
  wait(nullptr);
  if (scene == "killed")
    raise(SIGKILL);
  if (scene == "endless")
    pause();
  return scene == "threads" ? 7 : 0;
}

// The functions through which a program submits, waits, allocates and sets up, in runtimes 2025.3
// to 2026.2. Their names and signatures are the runtime's private interface.
// profiler/coverage.py gives no count if a program submits in a way that is missing here.
//
// A result with a destructor is written through a hidden first argument, and `this` comes next.
#include "profile.hpp"

#include <unwind.h>
#include <utility>

// An exception only has to run destructors here, which libgcc can do without libstdc++.
#define UNWINDING                                                                                  \
  int version, _Unwind_Action actions, _Unwind_Exception_Class type, _Unwind_Exception *exception, \
      _Unwind_Context *context
extern "C" _Unwind_Reason_Code __gcc_personality_v0(UNWINDING);
extern "C" _Unwind_Reason_Code __gxx_personality_v0(UNWINDING) {
  return __gcc_personality_v0(version, actions, type, exception, context);
}

namespace profile {

__thread Call *current_call;

namespace {

constexpr int none = -1;

// Which of the ten words holds what.
struct Signature {
  Entry entry;
  int queue = none, location = none, kernel_info = none, kernel_object = none;
  int to = none, from = none, bytes = none; // of a copy, whose end at `none` is a device_global
};

struct {
  Word type[2];
  Methods methods;
  std::atomic<const Methods *> original;
  std::atomic<Word (*)(Word)> real;
} queue_table;

void watch_destructor(Word queue);

const char *name_of_kernel(const void *kernel) {
  static Lazy<void(char **, const void *)> function_name(
      "_ZNK4sycl3_V16kernel13get_info_implINS0_4info6kernel13function_nameEEENS0_"
      "6detail11ABINeutral"
      "TINS6_19is_kernel_info_descIT_E11return_typeEE4typeEv");
  static Lazy<void(void *)> delete_array("_ZdaPv");
  if (!kernel_name_offset) // Another major version may spell that function otherwise.
    return nullptr;
  char *text = nullptr;
  (*function_name)(&text, kernel);
  const char *name = text ? interned(text) : nullptr;
  (*delete_array)(text);
  return name;
}

class Current {
public:
  explicit Current(Call &call) { current_call = &call; }
  ~Current() { current_call = outer; }

private:
  Call *outer = current_call;
};

__attribute__((always_inline)) inline Word watch(Function *real, Signature signature,
                                                 const Word *return_slot, const Word (&w)[10]) {
  const auto forward = [&] {
    return real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]);
  };
  const auto word = [&](int index) {
    return index == none ? nullptr : reinterpret_cast<const void *>(w[index]);
  };
  const void *kernel_info = word(signature.kernel_info); // It starts with the kernel's name.
  Call call{signature.entry, return_slot, word(signature.queue),
            static_cast<const CodeLocation *>(word(signature.location)),
            kernel_info ? field(kernel_info, 0) : nullptr};
  // Entry points call one another. But an error handler that runs in a wait may submit.
  if (current_call && (current_call->submits() || !call.submits()))
    return forward();

  if (const void *kernel = word(signature.kernel_object))
    call.kernel = name_of_kernel(kernel);
  sample_this_thread(call);
  const Current current(call);
  if (signature.bytes != none) {
    const auto address = [&](int index) { return index == none ? on_device : w[index]; };
    call.copy = {address(signature.to), address(signature.from), w[signature.bytes]};
    find_direction(call); // now, since the call may move from its queue
  }
  const Copy given = call.copy;
  const bool was_pending = pending_host_tasks.load(relaxed) > 0;
  const long built_before = kernels_built.load(relaxed);
  Timing timing;
  begin_timing(timing);
  const Word result = forward();
  // Whichever thread built the kernel, this one may have waited for it.
  if (kernels_built.load(relaxed) != built_before)
    call.seen |= call.submits() ? first | compiled : compiled;
  end_timing(timing, call);
  if (call.queue && !field(call.queue, 0)) // passed by value, and moved from
    call.queue = nullptr;
  if (call.seen & scheduler && call.queue) {
    static Lazy<bool(const void *)> is_in_order("_ZNK4sycl3_V15queue11is_in_orderEv");
    call.seen |=
        (was_pending ? pending_host_task : 0) | ((*is_in_order)(call.queue) ? in_order : 0);
  }
  if (signature.bytes != none)
    call.copy = given; // The runtime may have passed it on to a handler.
  else if (signature.entry == Entry::command_group)
    find_direction(call);
  count(call, timing);
  if (signature.entry == Entry::make_queue && kernel_name_offset)
    watch_destructor(w[0]);
  return result;
}

Word dispose_of_queue(Word count) {
  const auto dispose =
      reinterpret_cast<Function *>(reinterpret_cast<Word>(queue_table.real.load()));
  return watch(dispose, {Entry::queue_release}, RETURN_SLOT, {count});
}

// ~queue is inlined into the program, and reaches libsycl only through the table of virtual
// functions of its shared_ptr. So each queue gets a copy of that table with one entry replaced.
void watch_destructor(Word queue) {
  SharedCount *count = reinterpret_cast<SharedPointer *>(queue)->count;
  if (const Methods *none = nullptr;
      queue_table.original.compare_exchange_strong(none, count->methods)) {
    std::memcpy(queue_table.type, reinterpret_cast<const Word *>(count->methods) - 2,
                sizeof queue_table.type);
    queue_table.methods = *count->methods;
    queue_table.real = std::exchange(queue_table.methods.dispose, dispose_of_queue);
  }
  if (queue_table.real && count->methods == queue_table.original)
    count->methods = &queue_table.methods;
}

#define HANDLE_RELEASE "_ZNK4sycl3_V16detail12buffer_plain13handleReleaseEv"
Lazy<void(Word)> handle_release(HANDLE_RELEASE);

// ~buffer calls handleRelease and then drops its shared_ptr, which is where it waits. No exported
// function surrounds that, so the pointer is reset here, a few instructions early.
Word release_buffer(Word buffer, Word, Word, Word, Word, Word, Word, Word, Word, Word) {
  (*handle_release)(buffer);
  SharedCount *count = std::exchange(*reinterpret_cast<SharedPointer *>(buffer), {}).count;
  if (--count->uses == 0) {
    count->methods->dispose(reinterpret_cast<Word>(count));
    if (--count->weak_uses == 0)
      count->methods->destroy(reinterpret_cast<Word>(count));
  }
  return 0;
}

} // namespace

EXPORT void destroy_buffer(Word) __asm__(HANDLE_RELEASE);
void destroy_buffer(Word buffer) {
  const SharedCount *count = reinterpret_cast<SharedPointer *>(buffer)->count;
  if (*handle_release && count && count->uses == 1)
    watch(release_buffer, {Entry::buffer_release}, RETURN_SLOT, {buffer});
  else
    (*handle_release)(buffer);
}

#define DEFINE(function, name, ...)                                                                \
  EXPORT Function function __asm__(name);                                                          \
  Word function(TEN_WORDS) {                                                                       \
    static Lazy<Function> real(name);                                                              \
    return watch(*real, {__VA_ARGS__}, RETURN_SLOT, {a, b, c, d, e, f, g, h, i, j});               \
  }
#define WATCH(name, ...) DEFINE(NUMBERED(entry_point_, __COUNTER__), name, Entry::__VA_ARGS__)

// Pieces of mangled names.
#define QUEUE SYCL "5queue"
#define CONST_QUEUE "_ZNK4sycl3_V15queue"
#define ONEAPI SYCL "3ext6oneapi12experimental"
#define LOCATION "RKNS0_6detail13code_locationE"
#define EVENT "NS0_5eventE"
#define EVENTS(back_reference) "RKSt6vectorINS0_5eventESaIS" back_reference "_EE"
#define SPAN "NS0_4spanIKNS0_5eventELm18446744073709551615EEE"
#define WITH_EVENT "22submit_with_event_implE"
#define WITHOUT_EVENT "25submit_without_event_implE"
#define GROUP(space)                                                                               \
  "RKNS0_6detail19type_erased_cgfo_tyERKNS2_" space "14SubmissionInfoERKNS2_13code_locationEb"
#define KERNEL                                                                                     \
  "RKNS0_5queueERKNS0_6detail16nd_range_view_v113nd_range_viewERNS4_17HostKernelRefBaseEPNS4_"     \
  "16DeviceKernelInfoE" SPAN "RKNS4_27kernel_launch_properties_v111PropsHolderIJNS0_3ext6oneapi"   \
  "12experimental23work_group_scratch_sizeENSJ_5intel12experimental12cache_configENSL_"            \
  "17use_root_sync_keyENSL_23work_group_progress_keyENSL_22sub_group_progress_keyENSL_"            \
  "22work_item_progress_keyENSL_4cuda12cluster_sizeILi1EEENSV_ILi2EEENSV_ILi3EEEEEERKNS4_"         \
  "13code_locationEb"
#define GRAPH                                                                                      \
  "RKNS0_5queueERNS0_3ext6oneapi12experimental13command_graphILNS6_11graph_stateE1EEE" SPAN LOCATION

// After the name: the kind of entry, then the places of the queue and of the code location.
WATCH(CONST_QUEUE WITH_EVENT GROUP("3_V1"), command_group, 1, 4)
WATCH(CONST_QUEUE WITHOUT_EVENT GROUP("3_V1"), command_group, 0, 3)
WATCH(SYCL "36submit_kernel_direct_with_event_implE" KERNEL, kernel, 1, 8, 4)
WATCH(SYCL "39submit_kernel_direct_without_event_implE" KERNEL, kernel, 0, 7, 3)
// After 2026.2. The arguments come in two types, and as a pointer with a count or as a span.
#define KERNEL_OBJECT(arguments)                                                                   \
  WATCH(SYCL "43submit_kernel_obj_direct_without_event_implERKNS0_5queueERKNS0_6detail"            \
             "16nd_range_view_v113nd_range_viewERKNS0_6kernelE" arguments                          \
             "RKNS4_13code_locationEb",                                                            \
        kernel, 0, 5, none, 2)
#define ARGUMENTS_OF(type)                                                                         \
  KERNEL_OBJECT("PK" type "m") KERNEL_OBJECT("NS0_4spanIK" type "Lm18446744073709551615EEE")
ARGUMENTS_OF("NS4_18kernel_arg_view_v113KernelArgViewE")
ARGUMENTS_OF("NS0_3ext6oneapi12experimental14raw_kernel_argE")
WATCH(SYCL "35submit_graph_direct_with_event_implE" GRAPH, graph, 1, 5)
WATCH(SYCL "38submit_graph_direct_without_event_implE" GRAPH, graph, 0, 4)

#define COPY(name, queue, location, ...) WATCH(name, copy, queue, location, none, none, __VA_ARGS__)
COPY(QUEUE "6memcpyEPvPKvm" LOCATION, 1, 5, 2, 3, 4)
COPY(QUEUE "6memcpyEPvPKvm" EVENT LOCATION, 1, 6, 2, 3, 4)
COPY(QUEUE "6memcpyEPvPKvm" EVENTS("6") LOCATION, 1, 6, 2, 3, 4)
COPY(ONEAPI "6memcpyENS0_5queueEPvPKvm" LOCATION, 0, 4, 1, 2, 3)
COPY(QUEUE "20memcpyToDeviceGlobalEPvPKvbmm" EVENTS("6"), 1, none, none, 3, 5)
COPY(QUEUE "22memcpyFromDeviceGlobalEPvPKvbmm" EVENTS("6"), 1, none, 2, none, 5)
WATCH(QUEUE "6memsetEPvim" LOCATION, fill, 1, 5)
WATCH(QUEUE "6memsetEPvim" EVENT LOCATION, fill, 1, 6)
WATCH(QUEUE "6memsetEPvim" EVENTS("4") LOCATION, fill, 1, 6)
WATCH(ONEAPI "6memsetENS0_5queueEPvim" LOCATION, fill, 0, 4)
WATCH(QUEUE "10mem_adviseEPKvmi" LOCATION, advice, 1, 5)
WATCH(QUEUE "10mem_adviseEPKvmi" EVENT LOCATION, advice, 1, 6)
WATCH(QUEUE "10mem_adviseEPKvmi" EVENTS("5") LOCATION, advice, 1, 6)
WATCH(ONEAPI "10mem_adviseENS0_5queueEPvmi" LOCATION, advice, 0, 4)
WATCH(QUEUE "25ext_oneapi_submit_barrierE" LOCATION, barrier, 1, 2)
WATCH(QUEUE "25ext_oneapi_submit_barrierE" EVENTS("3") LOCATION, barrier, 1, 3)
WATCH(ONEAPI "18enqueue_wait_eventENS0_5queueERK" EVENT, barrier, 0)
WATCH(ONEAPI "19enqueue_wait_eventsENS0_5queueE" EVENTS("6"), barrier, 0)
WATCH(ONEAPI "20enqueue_signal_eventENS0_5queueER" EVENT, barrier, 0)
WATCH(ONEAPI "12async_mallocERKNS0_5queueENS0_3usm5allocEm" LOCATION, async_allocation, 0, 3)
WATCH(ONEAPI "22async_malloc_from_poolERKNS0_5queueEmRKNS3_11memory_poolE" LOCATION,
      async_allocation, 0, 3)
WATCH(ONEAPI "10async_freeERKNS0_5queueEPv" LOCATION, async_allocation, 0, 2)

WATCH(QUEUE "10wait_proxyE" LOCATION, queue_wait, none, 1)
WATCH(QUEUE "20wait_and_throw_proxyE" LOCATION, queue_wait, none, 1)
WATCH(SYCL "5event4waitEv", event_wait)
WATCH(SYCL "5event4waitERKSt6vectorIS1_SaIS1_EE", event_wait)
WATCH(SYCL "5event14wait_and_throwEv", event_wait)
WATCH(SYCL "5event14wait_and_throwERKSt6vectorIS1_SaIS1_EE", event_wait)
WATCH(SYCL "6device15ext_oneapi_waitEv", device_wait)
WATCH(SYCL "6detail22addHostAccessorAndWaitEPNS1_16AccessorImplHostE", host_accessor)
WATCH(SYCL "6detail34addHostSampledImageAccessorAndWaitEPNS1_28SampledImageAccessorImplHostE",
      host_accessor)
WATCH(SYCL "6detail36addHostUnsampledImageAccessorAndWaitEPNS1_30UnsampledImageAccessorImplHostE",
      host_accessor)

#define ON_QUEUE "RKNS0_5queueE"
#define CONTEXT "RKNS0_7contextE"
#define DEVICE "RKNS0_6deviceE"
#define KIND "NS0_3usm5allocE"
#define PROPERTIES "RKNS0_13property_listE"
// `words` is the number of arguments before the optional properties.
#define ALLOCATE(name, words)                                                                      \
  WATCH(SYCL name LOCATION, allocate, none, words)                                                 \
  WATCH(SYCL name PROPERTIES LOCATION, allocate, none, words + 1)
#define USM(plain, aligned, target, words)                                                         \
  ALLOCATE(plain "Em" target, words + 1) ALLOCATE(aligned "Emm" target, words + 2)
USM("13malloc_device", "20aligned_alloc_device", ON_QUEUE, 1)
USM("13malloc_device", "20aligned_alloc_device", DEVICE CONTEXT, 2)
USM("13malloc_shared", "20aligned_alloc_shared", ON_QUEUE, 1)
USM("13malloc_shared", "20aligned_alloc_shared", DEVICE CONTEXT, 2)
USM("11malloc_host", "18aligned_alloc_host", ON_QUEUE, 1)
USM("11malloc_host", "18aligned_alloc_host", CONTEXT, 1)
USM("6malloc", "13aligned_alloc", ON_QUEUE KIND, 2)
USM("6malloc", "13aligned_alloc", DEVICE CONTEXT KIND, 3)
WATCH(ONEAPI "12physical_memC1E" DEVICE CONTEXT "m", allocate)
WATCH(SYCL "4freeEPv" ON_QUEUE LOCATION, free, none, 2)
WATCH(SYCL "4freeEPv" CONTEXT LOCATION, free, none, 2)

#define DEVICES(back_reference) "RKSt6vectorINS0_6deviceESaIS" back_reference "_EE"
#define BUNDLE(state) "NS0_13kernel_bundleILNS0_12bundle_stateE" state "EEE"
#define GET_BUNDLE SYCL "6detail22get_kernel_bundle_implE" CONTEXT DEVICES("6")
#define STATE "NS0_12bundle_stateE"
WATCH(GET_BUNDLE STATE, build)
WATCH(GET_BUNDLE STATE "RKSt8functionIFbRKSt10shared_ptrINS1_17device_image_implEEEE", build)
WATCH(GET_BUNDLE "RKS5_INS0_9kernel_idESaISB_EE" STATE, build)
WATCH(SYCL "6detail10build_implERK" BUNDLE("0") DEVICES("8") PROPERTIES, build)
WATCH(SYCL "6detail12compile_implERK" BUNDLE("0") DEVICES("8") PROPERTIES, build)
WATCH(SYCL
      "6detail9link_implERKSt6vectorI" BUNDLE("1") "SaIS5_EERKS2_INS0_6deviceESaISA_EE" PROPERTIES,
      build)
WATCH(ONEAPI "6detail17build_from_sourceER" BUNDLE("3")
          DEVICES("A") "RKS9_INS0_6detail11string_viewESaISG_EEPNSF_6stringESK_",
      build)

#define SELECT SYCL "6detail13select_deviceERKSt8functionIFi" DEVICE "EE"
#define ON_ERROR "St8functionIFvNS0_14exception_listEEE"
#define GRAPH_METHOD(constant) "_ZN" constant "4sycl3_V13ext6oneapi12experimental6detail24"
WATCH(SELECT, find_devices)
WATCH(SYCL "6deviceC1Ev", find_devices)
WATCH(SYCL "6device11get_devicesENS0_4info11device_typeE", find_devices)
WATCH(SYCL "8platform13get_platformsEv", find_devices)
WATCH(SYCL "7contextC1E" DEVICE PROPERTIES, make_context)
WATCH(SYCL "7contextC1E" DEVICE ON_ERROR PROPERTIES, make_context)
WATCH(SYCL "7contextC1E" DEVICES("3") PROPERTIES, make_context)
WATCH(SYCL "7contextC1E" DEVICES("3") ON_ERROR PROPERTIES, make_context)
// C2 is the constructor that the header's own constructors delegate to.
#define MAKE_QUEUE(parameters)                                                                     \
  WATCH(QUEUE "C1E" parameters PROPERTIES, make_queue)                                             \
  WATCH(QUEUE "C2E" parameters PROPERTIES, make_queue)
MAKE_QUEUE(DEVICE "RK" ON_ERROR)
MAKE_QUEUE(CONTEXT DEVICE)
MAKE_QUEUE(CONTEXT DEVICE "RK" ON_ERROR)
WATCH(GRAPH_METHOD("K") "modifiable_command_graph8finalizeE" PROPERTIES, make_graph)
WATCH(GRAPH_METHOD(
          "") "executable_command_graph6updateERKNS3_13command_graphILNS3_11graph_stateE0EEE",
      make_graph)

// Runtime 2025.3, which also serves programs that were built with the earlier 2025 releases.
#define FUNCTION "St8functionIFvRNS0_7handlerEEE"
#define WITH_INFO FUNCTION "RKNS0_6detail14SubmissionInfoERKNS7_13code_locationEb"
#define POSTPROCESS(second_queue)                                                                  \
  "27submit_impl_and_postprocessE" FUNCTION second_queue LOCATION "RKS2_IFvbbRNS0_5eventEEE"
WATCH(CONST_QUEUE WITH_EVENT GROUP("2v1"), command_group, 1, 4)
WATCH(CONST_QUEUE WITHOUT_EVENT GROUP("2v1"), command_group, 0, 3)
WATCH(QUEUE WITH_EVENT GROUP("2v1"), command_group, 1, 4)
WATCH(QUEUE WITHOUT_EVENT GROUP("2v1"), command_group, 0, 3)
WATCH(QUEUE WITH_EVENT GROUP(""), command_group, 1, 4)
WATCH(QUEUE WITHOUT_EVENT GROUP(""), command_group, 0, 3)
WATCH(QUEUE WITH_EVENT WITH_INFO, command_group, 1, 4)
WATCH(QUEUE WITHOUT_EVENT WITH_INFO, command_group, 0, 3)
WATCH(QUEUE WITHOUT_EVENT FUNCTION LOCATION, command_group, 0, 2)
WATCH(QUEUE WITHOUT_EVENT FUNCTION LOCATION "b", command_group, 0, 2)
WATCH(QUEUE "11submit_implE" FUNCTION LOCATION, command_group, 1, 3)
WATCH(QUEUE "11submit_implE" FUNCTION LOCATION "b", command_group, 1, 3)
WATCH(QUEUE "11submit_implE" FUNCTION "S1_" LOCATION, command_group, 1, 4)
WATCH(QUEUE "11submit_implE" FUNCTION "S1_" LOCATION "b", command_group, 1, 4)
WATCH(QUEUE POSTPROCESS(""), command_group, 1, 3)
WATCH(QUEUE POSTPROCESS("") "b", command_group, 1, 3)
WATCH(QUEUE POSTPROCESS("S1_"), command_group, 1, 4)
WATCH(QUEUE POSTPROCESS("S1_") "b", command_group, 1, 4)

} // namespace profile

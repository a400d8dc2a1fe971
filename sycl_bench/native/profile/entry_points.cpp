// The functions through which a program submits and waits, in runtimes 2025.3 to 2026.2. Their
// names and signatures are the runtime's private interface. measure/profile/symbols.py holds each
// libsycl against this list, and gives no count if it has a way to submit that is missing here.
//
// All their arguments are words in registers or on the stack, so each is passed on as ten words.
// A result with a destructor is written through a hidden first argument, and `this` comes next.
#include "profile.hpp"

#include <unwind.h>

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

using Function = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
constexpr int none = -1;

// Which of the ten words holds what.
struct Signature {
  Entry entry;
  int queue, location;
  int kernel_info = none, group = none;
};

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
  const auto word = [&](int index) { return index == none ? 0 : w[index]; };
  Call call{signature.entry, return_slot, reinterpret_cast<const void *>(word(signature.queue)),
            reinterpret_cast<const CodeLocation *>(word(signature.location)),
            word(signature.kernel_info)};
  // Entry points call one another. But an error handler that runs in a wait may submit.
  if (current_call && (current_call->submits() || !call.submits()))
    return forward();
  if (signature.group != none) // a type_erased_cgfo_ty: an object, and the function that calls it
    call.kernel = reinterpret_cast<const Word *>(word(signature.group))[1];

  const Current current(call);
  const bool was_pending = pending_host_tasks.load(relaxed) > 0;
  const long built_before = kernels_built.load(relaxed);
  const std::uint64_t began = now_nanoseconds();
  const Word result = forward();
  const std::uint64_t ended = now_nanoseconds();
  // Whichever thread built the kernel, this one may have waited for it.
  if (call.submits() && kernels_built.load(relaxed) != built_before)
    call.seen |= first;
  if (call.seen & scheduler) {
    static Lazy<bool(const void *)> is_in_order("_ZNK4sycl3_V15queue11is_in_orderEv");
    call.seen |=
        (was_pending ? pending_host_task : 0) | ((*is_in_order)(call.queue) ? in_order : 0);
  }
  count(call, began, ended);
  return result;
}

} // namespace

#define JOIN(a, b) a##b
#define NUMBERED(number) JOIN(entry_point_, number)
#define DEFINE(function, name, ...)                                                                \
  EXPORT Function function __asm__(name);                                                          \
  Word function(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {  \
    static Lazy<Function> real(name);                                                              \
    const Word *return_slot = static_cast<const Word *>(__builtin_frame_address(0)) + 1;           \
    return watch(*real, {__VA_ARGS__}, return_slot, {a, b, c, d, e, f, g, h, i, j});               \
  }
#define WATCH(name, entry, ...) DEFINE(NUMBERED(__COUNTER__), name, Entry::entry, __VA_ARGS__)

// Pieces of mangled names.
#define SYCL "_ZN4sycl3_V1"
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
WATCH(CONST_QUEUE WITH_EVENT GROUP("3_V1"), command_group, 1, 4, none, 2)
WATCH(CONST_QUEUE WITHOUT_EVENT GROUP("3_V1"), command_group, 0, 3, none, 1)
WATCH(SYCL "36submit_kernel_direct_with_event_implE" KERNEL, kernel, 1, 8, 4)
WATCH(SYCL "39submit_kernel_direct_without_event_implE" KERNEL, kernel, 0, 7, 3)
WATCH(SYCL "35submit_graph_direct_with_event_implE" GRAPH, graph, 1, 5)
WATCH(SYCL "38submit_graph_direct_without_event_implE" GRAPH, graph, 0, 4)

WATCH(QUEUE "6memcpyEPvPKvm" LOCATION, copy, 1, 5)
WATCH(QUEUE "6memcpyEPvPKvm" EVENT LOCATION, copy, 1, 6)
WATCH(QUEUE "6memcpyEPvPKvm" EVENTS("6") LOCATION, copy, 1, 6)
WATCH(ONEAPI "6memcpyENS0_5queueEPvPKvm" LOCATION, copy, 0, 4)
WATCH(QUEUE "20memcpyToDeviceGlobalEPvPKvbmm" EVENTS("6"), copy, 1, none)
WATCH(QUEUE "22memcpyFromDeviceGlobalEPvPKvbmm" EVENTS("6"), copy, 1, none)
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
WATCH(ONEAPI "18enqueue_wait_eventENS0_5queueERK" EVENT, barrier, 0, none)
WATCH(ONEAPI "19enqueue_wait_eventsENS0_5queueE" EVENTS("6"), barrier, 0, none)
WATCH(ONEAPI "20enqueue_signal_eventENS0_5queueER" EVENT, barrier, 0, none)
WATCH(ONEAPI "12async_mallocERKNS0_5queueENS0_3usm5allocEm" LOCATION, allocation, 0, 3)
WATCH(ONEAPI "22async_malloc_from_poolERKNS0_5queueEmRKNS3_11memory_poolE" LOCATION, allocation, 0,
      3)
WATCH(ONEAPI "10async_freeERKNS0_5queueEPv" LOCATION, allocation, 0, 2)

WATCH(QUEUE "10wait_proxyE" LOCATION, queue_wait, none, 1)
WATCH(QUEUE "20wait_and_throw_proxyE" LOCATION, queue_wait, none, 1)
WATCH(SYCL "5event4waitEv", event_wait, none, none)
WATCH(SYCL "5event4waitERKSt6vectorIS1_SaIS1_EE", event_wait, none, none)
WATCH(SYCL "5event14wait_and_throwEv", event_wait, none, none)
WATCH(SYCL "5event14wait_and_throwERKSt6vectorIS1_SaIS1_EE", event_wait, none, none)
WATCH(SYCL "6device15ext_oneapi_waitEv", device_wait, none, none)
WATCH(SYCL "6detail22addHostAccessorAndWaitEPNS1_16AccessorImplHostE", host_accessor, none, none)

// Runtime 2025.3, which also serves programs that were built with the earlier 2025 releases.
#define FUNCTION "St8functionIFvRNS0_7handlerEEE"
#define WITH_INFO FUNCTION "RKNS0_6detail14SubmissionInfoERKNS7_13code_locationEb"
#define POSTPROCESS(second_queue)                                                                  \
  "27submit_impl_and_postprocessE" FUNCTION second_queue LOCATION "RKS2_IFvbbRNS0_5eventEEE"
WATCH(CONST_QUEUE WITH_EVENT GROUP("2v1"), command_group, 1, 4, none, 2)
WATCH(CONST_QUEUE WITHOUT_EVENT GROUP("2v1"), command_group, 0, 3, none, 1)
WATCH(QUEUE WITH_EVENT GROUP("2v1"), command_group, 1, 4, none, 2)
WATCH(QUEUE WITHOUT_EVENT GROUP("2v1"), command_group, 0, 3, none, 1)
WATCH(QUEUE WITH_EVENT GROUP(""), command_group, 1, 4, none, 2)
WATCH(QUEUE WITHOUT_EVENT GROUP(""), command_group, 0, 3, none, 1)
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

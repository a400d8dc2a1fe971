// The entry points of an OpenCL loader layer. The layer defines install(), which replaces calls.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <algorithm>
#include <cstring>

#define EXPORT extern "C" __attribute__((visibility("default")))

static cl_icd_dispatch below, ours;

static void install(cl_icd_dispatch &calls);

EXPORT cl_int clGetLayerInfo(cl_uint name, std::size_t size, void *value, std::size_t *size_out) {
  constexpr cl_uint api_version_query = 0x4240, api_version = 100;
  if (name != api_version_query || (value && size < sizeof api_version))
    return CL_INVALID_VALUE;
  if (value)
    std::memcpy(value, &api_version, sizeof api_version);
  if (size_out)
    *size_out = sizeof api_version;
  return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                          const cl_icd_dispatch **dispatch) {
  *entries_out = std::min<std::size_t>(entries, sizeof below / sizeof(void *));
  std::memcpy(&below, target, *entries_out * sizeof(void *));
  ours = below;
  install(ours);
  *dispatch = &ours;
  return CL_SUCCESS;
}

// Intel's loader silently skips a layer that lacks these two.
EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target,
                                        cl_uint *entries_out, const cl_icd_dispatch **dispatch,
                                        const cl_properties *) {
  return clInitLayer(entries, target, entries_out, dispatch);
}

EXPORT cl_int clDeinitLayer() {
  return CL_SUCCESS;
}

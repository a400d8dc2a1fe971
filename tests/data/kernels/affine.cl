// The source of affine.spv and affine_untyped.spv:
//   clang -cl-std=CL2.0 -target spir64 -O2 -emit-llvm -c affine.cl
//   llvm-spirv affine.bc -o affine.spv
//   llvm-spirv --spirv-ext=+SPV_KHR_untyped_pointers affine.bc -o affine_untyped.spv
typedef struct {
  float factor;
  double shift;
  int cycle[3];
} Terms;

kernel void affine(global double *x, Terms terms, float2 z, local double *shared, ulong big) {
  const size_t index = get_global_id(0), own = get_local_id(0);
  shared[own] = x[index];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[index] = shared[get_local_size(0) - 1 - own] * terms.factor + terms.shift +
             terms.cycle[index % 3] + z.y + (big >> 60);
}

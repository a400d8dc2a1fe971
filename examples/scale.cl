// An OpenCL C kernel for sycl_bench.Kernel. docs/launcher.md shows how to compile it.
kernel void scale(global float *x, float factor) { x[get_global_id(0)] *= factor; }

"""Scripts that measure and check sycl-bench itself."""

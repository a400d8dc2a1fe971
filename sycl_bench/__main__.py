from sycl_bench.cli.main import main

main()

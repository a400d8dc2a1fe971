from sycl_bench.cases.schema import Table
class KernelTable(Table): pass
def user_spec(*a): pass

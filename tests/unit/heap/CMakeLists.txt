tutti_unit_test(heap SOURCES heap_test.cpp USES tutti_host_heap)

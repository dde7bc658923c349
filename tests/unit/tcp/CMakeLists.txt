tutti_unit_test(tcp SOURCES batching_test.cpp stream_test.cpp transport_test.cpp USES tutti_host)

tutti_unit_test(base SOURCES base_test.cpp USES tutti_base)

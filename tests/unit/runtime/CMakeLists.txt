tutti_unit_test(runtime SOURCES runtime_test.cpp USES tutti_runtime tutti_rig)

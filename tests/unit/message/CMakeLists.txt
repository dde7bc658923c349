tutti_unit_test(message SOURCES endpoint_test.cpp matcher_test.cpp USES tutti_rig)

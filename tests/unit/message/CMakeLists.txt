tutti_unit_test(message SOURCES crates_test.cpp endpoint_test.cpp matcher_test.cpp USES tutti_rig)

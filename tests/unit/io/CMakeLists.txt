find_package(rapidcheck REQUIRED)
tutti_unit_test(io SOURCES transfer_test.cpp view_test.cpp USES tutti_io tutti_rig rapidcheck)
# Run the program by hand to try other seeds.
set_tests_properties(unit.io PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

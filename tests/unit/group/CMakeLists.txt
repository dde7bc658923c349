find_package(rapidcheck REQUIRED)
tutti_unit_test(group SOURCES group_test.cpp USES tutti_group rapidcheck)
# Run the program by hand to try other seeds.
set_tests_properties(unit.group PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=1000")

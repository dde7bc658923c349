find_package(rapidcheck REQUIRED)
tutti_unit_test(check SOURCES check_test.cpp USES tutti_check rapidcheck)
set_tests_properties(unit.check PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

find_package(rapidcheck REQUIRED)
tutti_unit_test(diagnosis SOURCES diagnosis_test.cpp USES tutti_diagnosis rapidcheck)
set_tests_properties(unit.diagnosis PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=1000")

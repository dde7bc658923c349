find_package(rapidcheck REQUIRED)
tutti_unit_test(datatype SOURCES constructors_test.cpp model_test.cpp USES tutti_datatype rapidcheck)
# Run the program by hand to try other seeds.
set_tests_properties(unit.datatype PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=600")
# The two have headers of their own, whose names would shadow the other's.
set_target_properties(unit_datatype PROPERTIES UNITY_BUILD OFF)

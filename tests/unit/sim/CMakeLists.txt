tutti_unit_test(sim SOURCES network_test.cpp calibration_test.cpp USES tutti_sim)

tutti_unit_test(sim SOURCES network_test.cpp survey_test.cpp USES tutti_sim)

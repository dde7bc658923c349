tutti_unit_test(sim SOURCES calibration_test.cpp model_test.cpp network_test.cpp sharing_test.cpp
                USES tutti_sim)

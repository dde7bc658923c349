tutti_unit_test(rma SOURCES neighbour_test.cpp network_test.cpp window_test.cpp
                USES tutti_rma tutti_rig)

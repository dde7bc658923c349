tutti_unit_test(rma SOURCES network_test.cpp window_test.cpp USES tutti_rma tutti_rig)

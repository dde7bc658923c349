tutti_unit_test(rma SOURCES window_test.cpp USES tutti_rma tutti_rig)

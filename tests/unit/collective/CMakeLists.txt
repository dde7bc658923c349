tutti_unit_test(collective SOURCES board_test.cpp calibration_test.cpp call_test.cpp
                hierarchy_test.cpp movement_test.cpp reduction_test.cpp tuning_test.cpp USES tutti_rig)

tutti_unit_test(machine SOURCES input_test.cpp profile_test.cpp routing_test.cpp
                USES tutti_machine tutti_os)

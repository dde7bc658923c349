tutti_unit_test(comm SOURCES constructors_test.cpp local_test.cpp member.cpp topologies_test.cpp
                USES tutti_comm tutti_rig)

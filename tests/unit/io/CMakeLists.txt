find_package(rapidcheck REQUIRED)
tutti_unit_test(io SOURCES transfer_test.cpp view_test.cpp USES tutti_io tutti_rig rapidcheck)
# Run the program by hand to try other seeds.
set_tests_properties(unit.io PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

# A mock of Lustre answers these calls.
tutti_unit_test(lustre SOURCES lustre_test.cpp USES tutti_host_files)
target_link_options(unit_lustre
                    PRIVATE LINKER:--wrap=statfs,--wrap=fstatfs,--wrap=ioctl,--wrap=fgetxattr)

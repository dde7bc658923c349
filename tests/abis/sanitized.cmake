# Another MPI's compiler cannot link with a sanitized library. So the tests are built with Tutti's
# own headers for the two ABIs, which the unsanitized tests compare with the peers'.

set(tests ${PROJECT_SOURCE_DIR}/tests)
file(STRINGS programs.txt programs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS programs.txt)

add_custom_target(abi_tests)
foreach(abi mpich openmpi)
  add_library(harness_${abi} STATIC ${tests}/rma/fixture.c ${tests}/io/fixtures.c)
  foreach(part blocks buffers harness runner system_calls variants)
    target_sources(harness_${abi} PRIVATE ${tests}/mpi/${part}.c)
  endforeach()
  target_include_directories(harness_${abi} PUBLIC ${tests}/mpi)
  target_compile_definitions(harness_${abi} PUBLIC _GNU_SOURCE
                             $<$<STREQUAL:${abi},openmpi>:OPEN_MPI=1>)
  target_link_libraries(harness_${abi} PUBLIC mpi_${abi} m pthread)
  foreach(program ${programs})
    string(REPLACE / _ name ${abi}_${program})
    add_executable(${name} ${tests}/${program}.c)
    target_link_libraries(${name} PRIVATE harness_${abi})
    add_dependencies(abi_tests ${name})
    add_test(NAME abis.${name} COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 5 $<TARGET_FILE:${name}>)
    set_tests_properties(abis.${name} PROPERTIES LABELS mpi TIMEOUT 120)
  endforeach()
endforeach()

# The fabric link, between hosts that are all this one. tests/hosts has hosts that can be cut off.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_executable(network_scenes scenes.c)
target_compile_definitions(network_scenes PRIVATE _GNU_SOURCE)
target_link_libraries(network_scenes PRIVATE mpi_abi m)

add_executable(network_stranger stranger.c)
target_compile_definitions(network_stranger PRIVATE _GNU_SOURCE)
target_include_directories(network_stranger SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
target_link_libraries(network_stranger PRIVATE ${FABRIC_LIBRARY})

set(environment BIN_DIR=${TUTTI_BIN_DIR} PROBE=$<TARGET_FILE:network_scenes>
                STRANGER=$<TARGET_FILE:network_stranger>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
foreach(class test_scenes.Link test_scenes.Sums test_fabric.Fabric)
  string(REGEX REPLACE ".*\\." "network." name ${class})
  string(TOLOWER ${name} name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${class}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS network TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()

# network_run(VARIANT FLAGS program...) runs programs of tests/mpi on hosts of one and two ranks.
function(network_run variant flags)
  foreach(program ${ARGN})
    add_test(NAME network.${program}.${variant}
             COMMAND ${TUTTI_BIN_DIR}/mpiexec --host a:1,b:2 -launcher fork --interface lo ${flags}
                     $<TARGET_FILE:mpi_${program}>)
    set_tests_properties(network.${program}.${variant} PROPERTIES LABELS network TIMEOUT 120)
  endforeach()
endfunction()
network_run(tcp --provider=tcp send_modes completion lifetimes datatype_transfers)
network_run(rxm "--provider=tcp$<SEMICOLON>ofi_rxm" send_modes matching datatype_transfers)
network_run(udp --provider=udp matching datatype_transfers)
network_run(progress_thread --progress-thread send_modes matching user_operations)

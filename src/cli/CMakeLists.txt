find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Only the header: the library is loaded when a job asks for --bind-to.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)

tutti_layer(cli
            SOURCES command.cpp environment.cpp info.cpp installation.cpp probe.cpp stand_in.cpp
                    user_files.cpp wrapper.cpp
                    calibrate/calibrate.cpp calibrate/fit.cpp
                    hosts/addresses.cpp hosts/agent.cpp hosts/branch.cpp hosts/channel.cpp
                    hosts/coordinator.cpp hosts/events.cpp hosts/host_part.cpp
                    hosts/order.cpp hosts/rounds.cpp hosts/station.cpp hosts/streams.cpp
                    hosts/subtree.cpp
                    map/map.cpp map/options.cpp map/picture.cpp map/report.cpp map/site.cpp
                    run/binding.cpp run/descendants.cpp run/descriptor_limit.cpp run/host_list.cpp
                    run/keeper.cpp run/launcher.cpp run/layout.cpp run/options.cpp run/output.cpp
                    run/plan.cpp run/roster.cpp run/spawn.cpp run/spawned.cpp run/topology.cpp
                    sim/display.cpp sim/options.cpp sim/plan.cpp sim/processes.cpp sim/report.cpp
                    sim/run.cpp sim/seating.cpp sim/simulate.cpp sim/stage_file.cpp
                    tune/search.cpp tune/tune.cpp
                    watch/overseer.cpp watch/status.cpp watch/status_desk.cpp
            USES base host_bootstrap host_sites diagnosis host_jobs placement sim)
target_include_directories(tutti_cli SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(tutti_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_subdirectory(report)
target_sources(tutti_cli PRIVATE reporting.cpp)
target_link_libraries(tutti_cli PUBLIC tutti_cli_report)
# This code runs once, so its size costs more than its speed; it also compiles faster.
target_compile_options(tutti_cli PRIVATE $<$<CONFIG:Release>:-Os>)

add_executable(tutti main.cpp)
target_link_libraries(tutti PRIVATE tutti_cli)
add_dependencies(tutti tutti-preload tutti_team tutti-simulation)
# Loading libstdc++.so would add a millisecond to every launch.
target_link_options(tutti PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    LINKER:--as-needed)
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_BIN_DIR})

add_executable(calibration-probe calibrate/probe.c)
add_executable(tuning-probe tune/probe.c)
foreach(probe calibration-probe tuning-probe)
  target_link_libraries(${probe} PRIVATE mpi_abi)
  set_target_properties(${probe} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
endforeach()

foreach(name mpiexec mpirun mpicc mpicxx mpic++ mpicc_abi mpicxx_abi mpifort mpif90 mpif77)
  add_custom_command(TARGET tutti POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E create_symlink tutti ${TUTTI_BIN_DIR}/${name})
endforeach()

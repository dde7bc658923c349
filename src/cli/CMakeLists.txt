find_package(CLI11 REQUIRED)

tutti_layer(cli
            SOURCES info.cpp status.cpp wrapper.cpp
                    flags/config_file.cpp flags/parser.cpp flags/run_flags.cpp flags/sim_flags.cpp
                    flags/stream_flags.cpp
                    map/map.cpp map/options.cpp map/picture.cpp map/report.cpp map/site.cpp
                    tune/search.cpp tune/tune.cpp
            USES launch placement sim_driver)
target_link_libraries(tutti_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
optimise_for_size(tutti_cli)
add_subdirectory(calibrate)
add_subdirectory(replay)
add_subdirectory(sweep)

add_executable(tutti main.cpp)
target_link_libraries(tutti PRIVATE tutti_cli tutti_calibrate tutti_sweep)
add_dependencies(tutti tutti-preload tutti_team tutti-simulation)
# Loading libstdc++.so would add a millisecond to every launch.
target_link_options(tutti PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    LINKER:--as-needed)
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_BIN_DIR})

add_executable(calibration-probe calibrate/probe.c)
add_executable(tuning-probe tune/probe.c)
foreach(probe calibration-probe tuning-probe)
  target_link_libraries(${probe} PRIVATE mpi_abi m)
  set_target_properties(${probe} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
endforeach()

foreach(name mpiexec mpirun mpicc mpicxx mpic++ mpicc_abi mpicxx_abi mpifort mpif90 mpif77)
  add_custom_command(TARGET tutti POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E create_symlink tutti ${TUTTI_BIN_DIR}/${name})
endforeach()

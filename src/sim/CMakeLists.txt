add_subdirectory(network)
add_subdirectory(scheduler)
add_subdirectory(preload)

# Plans a simulation, and runs its processes.
tutti_layer(sim_driver
            SOURCES driver/display.cpp driver/plan.cpp driver/process_setup.cpp
                    driver/processes.cpp driver/report.cpp
                    driver/light_process.cpp
                    driver/machine_options.cpp driver/run.cpp
                    driver/schedule.cpp driver/slot_table.cpp driver/simulate.cpp driver/segment_file.cpp
            USES sim)
target_sources(tutti_sim_driver PRIVATE driver/file_relay.cpp)
target_link_libraries(tutti_sim_driver PRIVATE nlohmann_json::nlohmann_json)
optimise_for_size(tutti_sim_driver)

add_subdirectory(light)

# A rank's platform, for the MPI library.
tutti_layer(sim_rank SOURCES rank/transport.cpp rank/offload.cpp rank/other_jobs.cpp rank/platform.cpp
                    rank/timed_files.cpp
            USES host collective)

configure_file(${PROJECT_SOURCE_DIR}/include/tutti/simulation.h
               ${TUTTI_INCLUDE_DIR}/tutti/simulation.h COPYONLY)

tutti_layer(host_bootstrap
            SOURCES control_groups.cpp cpus.cpp host_map.cpp join.cpp line_buffering.cpp module.cpp
                    node_memory.cpp own_launcher.cpp system.cpp tuning_profile.cpp wire.cpp
            USES base platform)
target_link_libraries(tutti_host_bootstrap PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(foreign)

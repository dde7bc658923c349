tutti_layer(sim_network
            SOURCES calibration.cpp flow_graph.cpp model.cpp network.cpp platform_settings.cpp
                    presets.cpp sharing.cpp subproblem.cpp
            USES machine collective os)
find_package(tsl-robin-map REQUIRED)
target_link_libraries(tutti_sim_network PUBLIC tsl::robin_map)

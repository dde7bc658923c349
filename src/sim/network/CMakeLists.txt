tutti_layer(sim_network SOURCES calibration.cpp model.cpp network.cpp sharing.cpp
            USES machine collective os)
find_package(tsl-robin-map REQUIRED)
target_link_libraries(tutti_sim_network PUBLIC tsl::robin_map)

target_sources(tutti_host PRIVATE peer_table.cpp addresses.cpp batching.cpp contact.cpp
                                  directory.cpp interface_choice.cpp network.cpp router.cpp
                                  selection.cpp liveness.cpp)
add_subdirectory(fabric)
add_subdirectory(tcp)

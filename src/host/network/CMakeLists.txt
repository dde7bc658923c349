target_sources(tutti_host PRIVATE acquaintances.cpp addresses.cpp batching.cpp contact.cpp
                                  directory.cpp interface_choice.cpp network.cpp router.cpp
                                  selection.cpp sentry.cpp)
add_subdirectory(fabric)
add_subdirectory(tcp)

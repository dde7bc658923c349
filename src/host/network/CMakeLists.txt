target_sources(tutti_host PRIVATE acquaintances.cpp addresses.cpp batching.cpp contact.cpp network.cpp
                                  sentry.cpp)
add_subdirectory(fabric)

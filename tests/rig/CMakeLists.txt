find_package(Boost REQUIRED COMPONENTS context)

add_library(tutti_rig STATIC cluster.cpp network.cpp regions.cpp remote_memory.cpp rig.cpp
                             scheduler.cpp)
target_include_directories(tutti_rig PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tutti_rig PUBLIC tutti_collective PRIVATE Boost::context)

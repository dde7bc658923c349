target_sources(tutti_front PRIVATE windows.cpp)

target_sources(tutti_cli PRIVATE replay.cpp)

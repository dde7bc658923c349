target_sources(tutti_cli PRIVATE sweep.cpp)

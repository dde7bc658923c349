target_sources(tutti_host_bootstrap PRIVATE foreign.cpp)

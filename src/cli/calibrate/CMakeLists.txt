target_sources(tutti_cli PRIVATE calibrate.cpp fit.cpp)

if(TUTTI_SANITIZE) # A sanitizer cannot follow stacks that are copied.
  return()
endif()

# What the one process of light ranks is started with: the scheduler, and a rank's clocks and turns.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)
add_library(tutti-light MODULE executable.cpp fibers.cpp globals.cpp program.cpp random.cpp
                               stacks.cpp start.cpp streams.cpp)
compile_in_batches(tutti-light)
target_compile_options(tutti-light PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(tutti-light PRIVATE tutti_sim_time tutti_sim_driver Boost::context
                                          ${CMAKE_DL_LIBS})
# The scheduler's own code reads the real clock.
target_link_options(tutti-light PRIVATE LINKER:--wrap=clock_gettime LINKER:-z,now LINKER:--gc-sections
                    LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:--no-undefined
                    -static-libstdc++ -static-libgcc)
set_target_properties(tutti-light PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)
add_dependencies(tutti-simulation tutti-light)

# compile_for_preloading(TARGET) is for code that is loaded into the program before all else.
function(compile_for_preloading target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  # Fortified headers define some of the functions that it replaces.
  target_compile_options(${target} PRIVATE -U_FORTIFY_SOURCE)
  if(NOT TUTTI_SANITIZE) # A sanitized MPI library checks the type of the RankContext that it gets.
    target_compile_options(${target} PRIVATE -fno-rtti)
  endif()
  # It runs before a sanitizer has started, and in programs that have none.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
endfunction()

# A rank's turns and clocks, whether it is a process or a fiber.
add_library(tutti_sim_time OBJECT aids.cpp clocks.cpp polling.cpp sleeps.cpp spin_watch.cpp
                                  this_rank.cpp thread_times.cpp timed_waits.cpp timekeeper.cpp
                                  turns.cpp work_meter.cpp)
compile_for_preloading(tutti_sim_time)

# What every process of a rank is started with.
add_library(tutti-simulation MODULE fork_server.cpp hand_over.cpp openmp.cpp start.cpp threads.cpp)
compile_for_preloading(tutti-simulation)
target_link_libraries(tutti-simulation PRIVATE tutti_sim_time ${CMAKE_DL_LIBS})
target_link_options(tutti-simulation PRIVATE -fno-sanitize=all)
# Its constructor runs before all others, so that it can fork the ranks from an untouched program.
target_link_options(tutti-simulation PRIVATE LINKER:-z,initfirst LINKER:-z,now LINKER:--gc-sections
                    LINKER:--as-needed LINKER:--exclude-libs,ALL -static-libstdc++ -static-libgcc)
set_target_properties(tutti-simulation PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)

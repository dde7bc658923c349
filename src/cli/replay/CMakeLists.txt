target_sources(tutti_cli PRIVATE input.cpp replay.cpp simgrid.cpp simgrid_actions.cpp)

# Light ranks each have a copy of the executable's globals, and share those of a library. So the
# executable has none, and the library holds the trace.
add_library(tutti-player SHARED player/collectives.cpp player/communicators.cpp player/messages.cpp
                                player/play.cpp player/player.cpp player/windows.cpp)
target_link_libraries(tutti-player PRIVATE mpi_abi tutti_replay tutti_os ${CMAKE_DL_LIBS})
target_include_directories(tutti-player PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_options(tutti-player PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-z,now
                    LINKER:--exclude-libs,ALL)
compile_in_batches(tutti-player)

add_executable(replay player/main.c)
target_link_libraries(replay PRIVATE tutti-player mpi_abi)
target_link_options(replay PRIVATE LINKER:-z,now)
set_target_properties(replay tutti-player PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti
                      LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/..")

# The page's files become string constants, so that `tutti` needs none of them at run time.
set(scripts text.js plot.js data.js timeline.js ranks.js matrix.js tables.js main.js)
set(parts page.html page.css ${scripts})
list(TRANSFORM parts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/page_files.inc)
add_custom_command(OUTPUT ${embedded} DEPENDS embed.cmake ${parts} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DPARTS=${parts}"
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

find_package(nlohmann_json REQUIRED GLOBAL)
tutti_layer(profile
            SOURCES arrows.cpp clocks.cpp findings.cpp outputs.cpp overview.cpp profile.cpp
                    recording.cpp region.cpp reordering.cpp request.cpp result_file.cpp
                    sheet_reader.cpp spool_reader.cpp page.cpp trace.cpp wording.cpp
            USES host_recording placement)
target_sources(tutti_profile PRIVATE ${embedded})
target_include_directories(tutti_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tutti_profile PRIVATE nlohmann_json::nlohmann_json)

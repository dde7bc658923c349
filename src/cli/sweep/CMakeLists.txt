# The page has the style sheet of the report, and one of its own after it.
set(profile ${PROJECT_SOURCE_DIR}/src/profile)
set(parts ${CMAKE_CURRENT_SOURCE_DIR}/page.html ${profile}/page/page.css
          ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sweep_page.inc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${profile}/embed.cmake ${parts} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DPARTS=${parts}"
                           -P ${profile}/embed.cmake)

tutti_layer(sweep
            SOURCES grid.cpp inputs.cpp options.cpp placeholders.cpp runner.cpp sizing.cpp
                    statistics.cpp store.cpp sweep.cpp values.cpp
                    figures.cpp page.cpp plot.cpp results.cpp tables.cpp
            USES cli)
target_sources(tutti_sweep PRIVATE ${embedded})
target_include_directories(tutti_sweep PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tutti_sweep PRIVATE nlohmann_json::nlohmann_json)
optimise_for_size(tutti_sweep)

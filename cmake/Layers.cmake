# tutti_layer(NAME SOURCES file... [USES layer...]) makes the static library tutti_NAME.
function(tutti_layer name)
  cmake_parse_arguments(layer "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM layer_USES PREPEND tutti_)
  add_library(tutti_${name} STATIC ${layer_SOURCES})
  target_include_directories(tutti_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tutti_${name} PUBLIC ${layer_USES})
endfunction()

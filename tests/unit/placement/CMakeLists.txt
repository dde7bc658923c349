tutti_unit_test(mapping SOURCES mapping_test.cpp USES tutti_placement tutti_host)
target_compile_definitions(unit_mapping PRIVATE TUTTI_LIB_DIR="${TUTTI_LIB_DIR}"
                           TUTTI_HAS_SCOTCH=$<TARGET_EXISTS:tutti_scotch>)

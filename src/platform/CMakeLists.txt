# Interfaces only.
add_library(tutti_platform INTERFACE)
target_link_libraries(tutti_platform INTERFACE tutti_base)

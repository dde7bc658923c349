# Language level, warnings, sanitizers and the layout of the build folder.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# A designated initialiser leaves out fields on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(TUTTI_WERROR)
  add_compile_options(-Werror)
endif()

if(TUTTI_SANITIZE)
  add_compile_options(-fsanitize=${TUTTI_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # Instrumented code is slow to optimise.
  set(CMAKE_C_FLAGS_RELEASE "-O1")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1")
  add_link_options(-fsanitize=${TUTTI_SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    # Its runtime is a part of the program, which may be C where the library is C++.
    string(APPEND CMAKE_EXE_LINKER_FLAGS " -fsanitize-link-c++-runtime -lstdc++")
  endif()
endif()
if(TUTTI_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_definitions(TUTTI_ASSERTIONS)
endif()

# The build folder is laid out like an install.
set(TUTTI_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(TUTTI_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(TUTTI_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)

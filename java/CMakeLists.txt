# lib/tutti.jar, and beside it the JNI library that it loads. Left out if there is no JDK.

find_package(Java 17 QUIET COMPONENTS Development)
if(Java_FOUND)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(GET javac PARENT_PATH jdk_programs)
  find_path(JNI_INCLUDE_DIR jni.h HINTS ${jdk_programs}/../include)
endif()
if(NOT JNI_INCLUDE_DIR OR TUTTI_SANITIZE)
  message(STATUS "The Java interface is left out: it needs JDK 17 or later, and no sanitizer")
  return()
endif()

include(UseJava)
# The compiler runs for a second or two, in which its own optimiser would only cost time.
set(CMAKE_JAVA_COMPILE_FLAGS --release 17 -Xlint:all -J-XX:TieredStopAtLevel=1)

file(GLOB sources CONFIGURE_DEPENDS src/tutti/*.java)
add_jar(tutti_jar SOURCES ${sources} OUTPUT_NAME tutti OUTPUT_DIR ${TUTTI_LIB_DIR}
        GENERATE_NATIVE_HEADERS tutti_jni_header)

add_library(tutti_java MODULE native/native.cpp native/submission.cpp)
compile_in_batches(tutti_java)
add_dependencies(tutti_java tutti_jar)
target_include_directories(tutti_java SYSTEM PRIVATE ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux)
target_link_libraries(tutti_java PRIVATE tutti_team tutti_jni_header)
# It has an exit handler, so it must stay loaded.
target_link_options(tutti_java PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(tutti_java PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

add_custom_target(javadoc VERBATIM COMMAND ${Java_JAVADOC_EXECUTABLE} -quiet -Xdoclint:all,-missing
                  -d ${PROJECT_BINARY_DIR}/javadoc ${sources})

add_jar(java_programs OUTPUT_NAME programs INCLUDE_JARS tutti_jar
        SOURCES ${PROJECT_SOURCE_DIR}/examples/KMeans.java ${PROJECT_SOURCE_DIR}/bench/Teams.java)

if(TUTTI_TESTS)
  add_subdirectory(tests)
endif()

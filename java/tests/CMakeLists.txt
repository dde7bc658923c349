set(junit)
foreach(name junit-jupiter-api junit-jupiter-engine junit-platform-commons junit-platform-engine
             junit-platform-launcher opentest4j apiguardian-api)
  find_jar(JAR_${name} ${name})
  if(NOT JAR_${name})
    message(WARNING "The Java tests are left out: ${name}.jar is missing. Run scripts/setup test")
    return()
  endif()
  list(APPEND junit ${JAR_${name}})
endforeach()

# Debian's JARs name optional ones in their manifests.
list(APPEND CMAKE_JAVA_COMPILE_FLAGS -Xlint:-path)
file(GLOB sources CONFIGURE_DEPENDS tutti/*.java)
add_jar(java_tests SOURCES ${sources} INCLUDE_JARS tutti_jar ${junit})

string(JOIN : classes ${TUTTI_LIB_DIR}/tutti.jar ${CMAKE_CURRENT_BINARY_DIR}/java_tests.jar
       ${CMAKE_CURRENT_BINARY_DIR}/../programs.jar ${junit})
set(java ${Java_JAVA_EXECUTABLE} -Xcheck:jni -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp ${classes})

function(java_test name)
  add_test(NAME teams.java.${name} COMMAND ${ARGN})
  set_tests_properties(teams.java.${name} PROPERTIES LABELS teams TIMEOUT 300
                       FAIL_REGULAR_EXPRESSION "WARNING|Warning|FATAL")
endfunction()

set(run ${TUTTI_BIN_DIR}/tutti run -n)
java_test(1 ${java} tutti.Main)
java_test(2 ${run} 2 ${java} tutti.Main)
java_test(5 ${run} 5 ${java} tutti.Main)
java_test(simulated ${TUTTI_BIN_DIR}/tutti sim --platform flat:2 -n 2 ${java} tutti.Main)
foreach(form blocking async)
  java_test(checked_${form} ${run} 2 --check ${java} tutti.Disagreement ${form})
  set_property(TEST teams.java.checked_${form} PROPERTY PASS_REGULAR_EXPRESSION
               "role 0  calls barrier +Disagreement.java:[0-9]+\n  role 1  calls allreduce of 1 x \
int32 with sum +Disagreement.java:[0-9]+")
endforeach()
java_test(kmeans ${run} 3 ${java} KMeans)
java_test(benchmark ${run} 2 ${java} Teams 1)

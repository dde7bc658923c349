# cmake -DCOMMAND=a|b|c -DWORDS=x|y -P expect_fatal.cmake
# Passes if the command fails, and exactly one line of its standard error holds all the words.

string(REPLACE "|" ";" command "${COMMAND}")
string(REPLACE "|" ";" words "${WORDS}")
execute_process(COMMAND ${command} RESULT_VARIABLE status ERROR_VARIABLE errors TIMEOUT 50)

# A semicolon would split a line in two, and a bracket could join two.
string(REGEX REPLACE "[][;]" " " lines "${errors}")
string(REPLACE "\n" ";" lines "${lines}")
foreach(word ${words})
  list(FILTER lines INCLUDE REGEX "${word}")
endforeach()
list(LENGTH lines matches)

if(NOT status MATCHES "^[1-9][0-9]*$" OR errors MATCHES "FAILED" OR NOT matches EQUAL 1)
  message(FATAL_ERROR "Wanted a failure and one line with ${WORDS}. Got ${status}:\n${errors}")
endif()

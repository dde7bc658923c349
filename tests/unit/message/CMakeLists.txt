tutti_unit_test(message
  SOURCES buffered_sends_test.cpp cancellation_test.cpp credit_test.cpp
          crates_test.cpp endpoint_test.cpp inbox_test.cpp long_messages_test.cpp matcher_test.cpp
  USES tutti_rig)

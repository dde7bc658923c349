tutti_unit_test(fabric SOURCES fabric_test.cpp sentry_test.cpp USES tutti_host)

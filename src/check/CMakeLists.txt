tutti_layer(check USES comm replay
            SOURCES checker.cpp claims.cpp collectives.cpp comparison.cpp digest.cpp held_send.cpp
                    inspector.cpp leaks.cpp messages.cpp operation.cpp profile_feed.cpp reporter.cpp
                    trace_events.cpp trace_writer.cpp)

tutti_layer(check USES comm
            SOURCES claims.cpp collectives.cpp comparison.cpp digest.cpp held_send.cpp inspector.cpp
                    leaks.cpp messages.cpp operation.cpp reporter.cpp)

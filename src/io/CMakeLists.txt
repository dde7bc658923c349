tutti_layer(io USES comm
            SOURCES access.cpp coverage.cpp defaults.cpp direct.cpp file.cpp hints.cpp locks.cpp
                    members.cpp outline.cpp pending_writes.cpp region.cpp representation.cpp
                    shared_counter.cpp shared_pointer.cpp storage.cpp strategy.cpp two_phase.cpp
                    view.cpp)

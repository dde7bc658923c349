tutti_layer(rma USES comm
            SOURCES allocation.cpp direct_target.cpp dispatcher.cpp hints.cpp layouts.cpp memory.cpp
                    message_target.cpp service.cpp synchronisation.cpp transfers.cpp update.cpp
                    window.cpp)

tutti_layer(rma USES comm
            SOURCES allocation.cpp dispatcher.cpp hints.cpp layouts.cpp memory.cpp service.cpp
                    synchronisation.cpp transfers.cpp update.cpp window.cpp)

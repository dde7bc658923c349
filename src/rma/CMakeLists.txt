tutti_layer(rma USES comm
            SOURCES allocation.cpp direct_target.cpp dispatcher.cpp exported_window.cpp fence.cpp
                    hints.cpp layouts.cpp memory.cpp message_target.cpp network_lock.cpp
                    network_target.cpp network_transfers.cpp network_types.cpp service.cpp
                    synchronisation.cpp transfers.cpp update.cpp window.cpp)

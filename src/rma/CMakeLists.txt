tutti_layer(rma USES comm
            SOURCES allocation.cpp attachments.cpp direct_target.cpp dispatcher.cpp
                    exported_window.cpp hints.cpp layouts.cpp listing.cpp message_target.cpp
                    network_lock.cpp
                    commands.cpp delivery.cpp mailbox.cpp memory.cpp neighbour_target.cpp
                    neighbourhood.cpp outbox.cpp runs.cpp transfers.cpp update.cpp
                    fence.cpp network_target.cpp network_transfers.cpp network_types.cpp service.cpp
                    synchronisation.cpp window.cpp)

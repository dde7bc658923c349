tutti_layer(sim
            SOURCES endings.cpp heap.cpp parking.cpp proxies.cpp questions.cpp router.cpp
                    scheduler.cpp topology_tally.cpp
            USES sim_network launch)

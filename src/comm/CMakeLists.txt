tutti_layer(comm
            SOURCES arrangement.cpp attributes.cpp cartesian.cpp communicator.cpp create.cpp
                    derivation.cpp dimensions.cpp distributed_graph.cpp dup.cpp factory.cpp
                    graph.cpp hints.cpp info.cpp intercommunicator.cpp jobs/connections.cpp
                    jobs/ports.cpp joining.cpp kept_topology.cpp lineage.cpp relocation.cpp
                    resources.cpp split.cpp
            USES collective placement)

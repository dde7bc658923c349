tutti_layer(shm SOURCES board.cpp copier.cpp large_crates.cpp node_memory.cpp USES platform)

tutti_layer(shm SOURCES board.cpp copier.cpp node_memory.cpp USES platform)

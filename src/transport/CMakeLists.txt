tutti_layer(transport SOURCES connection.cpp payload.cpp rendezvous.cpp USES shm datatype)

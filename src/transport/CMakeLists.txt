tutti_layer(transport SOURCES connection.cpp payload.cpp rendezvous.cpp rings.cpp USES shm datatype)

tutti_layer(transport SOURCES connection.cpp payload.cpp remote_buffer.cpp remote_layout.cpp
                              rendezvous.cpp rings.cpp USES shm datatype)

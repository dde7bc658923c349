tutti_layer(transport SOURCES connection.cpp payload.cpp remote_buffer.cpp rendezvous.cpp rings.cpp
            USES shm datatype)

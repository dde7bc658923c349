tutti_layer(io SOURCES file.cpp USES comm)

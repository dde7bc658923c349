# Apart from the rest, as the MPI library needs no more than this.
tutti_layer(shape SOURCES shape.cpp USES base)

tutti_layer(op USES datatype SOURCES kernel.cpp)

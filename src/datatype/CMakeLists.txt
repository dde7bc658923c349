tutti_layer(datatype USES base SOURCES arrays.cpp constructors.cpp datatype.cpp layout.cpp
            predefined.cpp shape.cpp)

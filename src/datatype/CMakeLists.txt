tutti_layer(datatype USES base
            SOURCES arrays.cpp buffer.cpp constructors.cpp datatype.cpp external32.cpp layout.cpp
                    plan.cpp predefined.cpp shape.cpp signature.cpp substitution.cpp)

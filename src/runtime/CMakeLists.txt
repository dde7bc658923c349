tutti_layer(runtime USES rma io
            SOURCES environment.cpp error_codes.cpp error_handling.cpp predefined.cpp rank.cpp
                    type_attributes.cpp user_memory.cpp witness.cpp)

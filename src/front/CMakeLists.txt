tutti_layer(front USES runtime
            SOURCES attributes.cpp call.cpp collectives.cpp data.cpp datatypes.cpp environment.cpp
                    forms.cpp info.cpp named.cpp neighbourhoods.cpp packing.cpp point_to_point.cpp
                    reductions.cpp requests.cpp topologies.cpp)
add_subdirectory(files)
add_subdirectory(windows)

tutti_layer(front USES runtime
            SOURCES actions.cpp attributes.cpp blocks.cpp call.cpp collectives.cpp communicators.cpp
                    compatibility.cpp data.cpp datatypes.cpp environment.cpp forms.cpp info.cpp inspection.cpp
                    inspection_of_collectives.cpp named.cpp
                    neighbourhoods.cpp packing.cpp partitioned.cpp point_to_point.cpp processes.cpp
                    reductions.cpp requests.cpp send_buffers.cpp sessions.cpp structs.cpp
                    topologies.cpp windows.cpp)

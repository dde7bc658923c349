# Apart from the rest, as the MPI library needs no more than this.
tutti_layer(shape SOURCES shape.cpp USES base)

tutti_layer(machine
            SOURCES cluster.cpp directory.cpp dragonfly.cpp fat_tree.cpp grid.cpp host_names.cpp
                    hostfile.cpp listed_zones.cpp platform.cpp profile.cpp shorthand.cpp star.cpp
                    text.cpp units.cpp zone.cpp xml/element.cpp xml/hardware.cpp xml/links.cpp
                    xml/profiles.cpp xml/reader.cpp xml/routes.cpp
            USES shape)

# The static library, as the shared one would load libstdc++.so.
find_package(pugixml REQUIRED)
target_link_libraries(tutti_machine PRIVATE pugixml::static)

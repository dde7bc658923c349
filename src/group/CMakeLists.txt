tutti_layer(group SOURCES group.cpp operations.cpp USES base)

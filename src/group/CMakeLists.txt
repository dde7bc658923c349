tutti_layer(group SOURCES group.cpp operations.cpp selection.cpp USES base)

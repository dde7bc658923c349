tutti_layer(host_regions SOURCES regions.cpp USES platform host_bootstrap)

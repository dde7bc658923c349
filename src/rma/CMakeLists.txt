tutti_layer(rma SOURCES window.cpp USES comm)

tutti_layer(host_files SOURCES posix_files.cpp USES platform)

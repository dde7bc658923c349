tutti_layer(host_files USES platform
            SOURCES errors.cpp lustre.cpp nfs.cpp nfs_names.cpp posix_file.cpp posix_files.cpp
                    write_queue.cpp)

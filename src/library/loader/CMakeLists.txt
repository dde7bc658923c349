# What the launcher has the dynamic loader consult. It runs in a namespace of its own, where a C
# library would be a second copy, in every rank.
add_library(tutti-loader MODULE audit.c symbols.c)
target_compile_definitions(tutti-loader PRIVATE _GNU_SOURCE)
target_compile_options(tutti-loader PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all
                       -fvisibility=hidden)
target_link_options(tutti-loader PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined
                    LINKER:-z,noseparate-code LINKER:-z,norelro)
set_target_properties(tutti-loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)

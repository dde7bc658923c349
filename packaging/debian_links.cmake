# Run by CPack: links from the system's folders into the package's own, under names that no other
# MPI has.

set(system ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(own ${system}/lib/tutti)

function(link target path)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${system}/${folder})
  file(RELATIVE_PATH relative ${system}/${folder} ${own}/${target})
  if(EXISTS ${own}/${target})
    file(CREATE_LINK ${relative} ${system}/${path} SYMBOLIC)
  endif()
endfunction()

set(completions share/bash-completion/completions)
link(bin/tutti bin/tutti)
link(${completions}/tutti ${completions}/tutti)
link(share/doc/tutti share/doc/tutti)
link(lib/cmake/Tutti lib/cmake/Tutti)
foreach(command mpiexec mpirun mpicc mpicxx mpifort mpif90 mpif77)
  link(bin/${command} bin/${command}.tutti)
  link(share/man/man1/${command}.1 share/man/man1/${command}.tutti.1)
  link(${completions}/${command} ${completions}/${command}.tutti)
endforeach()

file(GLOB pages RELATIVE ${own} ${own}/share/man/man1/tutti*)
foreach(page ${pages})
  link(${page} ${page})
endforeach()

# pkg-config takes the folder of a link, and not that of its target, for the file's own.
file(GLOB descriptions RELATIVE ${own} ${own}/lib/pkgconfig/*)
foreach(description ${descriptions})
  file(READ ${own}/${description} text)
  string(REPLACE "\${pcfiledir}/../.." ${CPACK_PACKAGING_INSTALL_PREFIX} text "${text}")
  file(WRITE ${system}/${description} "${text}")
endforeach()

# What other build systems, `man` and shells read; the install; and the Debian package.

set(share ${PROJECT_BINARY_DIR}/share)

include(CMakePackageConfigHelpers)
configure_file(TuttiConfig.cmake ${TUTTI_LIB_DIR}/cmake/Tutti/TuttiConfig.cmake COPYONLY)
write_basic_package_version_file(${TUTTI_LIB_DIR}/cmake/Tutti/TuttiConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)

# add_pkg_config(NAME DESCRIPTION LIBRARY_FLAGS)
function(add_pkg_config name description libraries)
  configure_file(tutti.pc.in ${TUTTI_LIB_DIR}/pkgconfig/${name}.pc @ONLY)
endfunction()
add_pkg_config(tutti "MPI for C" "-lmpi_abi")
add_pkg_config(tutti-cxx "MPI and teams for C++" "-ltutti_team -lmpi_abi -pthread")
if(TARGET tutti_fortran)
  add_pkg_config(tutti-fortran "MPI for Fortran" "-ltutti_fortran -lmpi_abi")
endif()

configure_file(completion.bash ${share}/bash-completion/completions/tutti COPYONLY)
foreach(command mpiexec mpirun)
  file(CREATE_LINK tutti ${share}/bash-completion/completions/${command} SYMBOLIC)
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${share}/doc/tutti/copyright COPYONLY)

set(pages ${share}/man/man1)
configure_file(mpicc.1 ${pages}/mpicc.1 COPYONLY)
foreach(command mpicxx mpic++ mpifort mpif90 mpif77)
  file(CREATE_LINK mpicc.1 ${pages}/${command}.1 SYMBOLIC)
endforeach()

# add_page(PAGE SUMMARY [subcommand]) makes a manual page of a command's --help.
function(add_page page summary)
  add_custom_command(
    OUTPUT ${pages}/${page}.1
    COMMAND ${HELP2MAN} --no-info --name=${summary} --version-string=${PROJECT_VERSION} --source=Tutti
            --include=${CMAKE_CURRENT_SOURCE_DIR}/see_also.h2m "--help-option=${ARGN} --help"
            --output=${pages}/${page}.1 ./tutti
    WORKING_DIRECTORY ${TUTTI_BIN_DIR}
    DEPENDS tutti see_also.h2m
    VERBATIM)
  set(made_pages ${made_pages} ${pages}/${page}.1 PARENT_SCOPE)
endfunction()

find_program(HELP2MAN help2man)
if(HELP2MAN)
  add_page(tutti "run, simulate and place MPI programs")
  add_page(tutti-run "start an MPI job" run)
  add_page(tutti-sim "run an MPI program on a simulated machine" sim)
  add_page(tutti-replay "play recorded calls on a simulated machine" replay)
  add_page(tutti-sweep "simulate a program over rank counts, platforms and parameters" sweep)
  add_page(tutti-status "show what the ranks of a running job are doing" status)
  add_page(tutti-map "place a grid of ranks on a machine" map)
  add_page(tutti-tune "fit the settings to this machine" tune)
  add_page(tutti-calibrate "measure this machine for simulations" calibrate)
  add_page(tutti-info "show the settings, or what a program needs" info)
  add_custom_target(manual_pages ALL DEPENDS ${made_pages})
  foreach(command mpiexec mpirun)
    file(CREATE_LINK tutti-run.1 ${pages}/${command}.1 SYMBOLIC)
  endforeach()
else()
  message(WARNING "help2man is missing, so `tutti` will have no manual pages")
endif()

# The build folder is laid out like an install, and nothing in it holds its own path.
install(DIRECTORY ${TUTTI_BIN_DIR} ${TUTTI_LIB_DIR} ${TUTTI_INCLUDE_DIR} ${share} DESTINATION .
        USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/tutti)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tutti)
set(CPACK_PACKAGE_CONTACT "The Tutti project")
set(CPACK_PACKAGE_DESCRIPTION "It runs MPI programs, also those built with MPICH or Open MPI,
on one host, on a cluster or on a simulated machine.")
# A folder of its own, as the commands have the names of Debian's.
set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/tutti)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_links.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libhwloc15) # It is loaded by name.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, g++, gfortran, libc6-dev, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS default-jdk-headless)
include(CPack)

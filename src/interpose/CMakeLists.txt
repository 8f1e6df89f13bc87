pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_library(zydis Zydis REQUIRED)
add_subdirectory(guest)
vgrid_part(interpose core PkgConfig::seccomp ${zydis})
vgrid_embed(interpose vgrid_vdso)
# The kernel's tcp.h cannot meet the C library's.
set_source_files_properties(sockets/tcp_info.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

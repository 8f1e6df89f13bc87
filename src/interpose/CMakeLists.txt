pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_library(zydis Zydis REQUIRED)
vgrid_part(interpose core PkgConfig::seccomp ${zydis})
# The kernel's tcp.h cannot meet the C library's.
set_source_files_properties(sockets/tcp_info.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_library(zydis Zydis REQUIRED)
vgrid_part(interpose core PkgConfig::seccomp ${zydis})

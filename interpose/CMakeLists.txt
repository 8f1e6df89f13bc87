# Each folder may use only those that it names here, and those that they name.
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw)
find_library(zydis Zydis REQUIRED)
add_subdirectory(vdso/guest)

vgrid_library(interpose_cpu cpu core)
vgrid_library(interpose_storage storage core)
vgrid_library(interpose_trace trace core PkgConfig::seccomp PkgConfig::elfutils)
vgrid_library(interpose_vdso vdso interpose_trace ${zydis})
vgrid_library(interpose_busywait busywait interpose_cpu interpose_trace ${zydis})
vgrid_library(interpose_task task interpose_busywait interpose_storage interpose_vdso)
vgrid_library(interpose_sched sched interpose_task)
vgrid_library(interpose_net net interpose_task)
vgrid_library(interpose_netlink netlink interpose_net)
vgrid_library(interpose_fs fs interpose_net)
vgrid_library(interpose_syscalls syscalls interpose_sched interpose_netlink interpose_fs)
vgrid_library(interpose host interpose_syscalls)

vgrid_embed(interpose_vdso vgrid_vdso)
vgrid_embed(interpose_vdso vgrid_transfers)
# The kernel's tcp.h cannot meet the C library's.
set_source_files_properties(net/tcp_info.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The vDSO has no C library and no data, and keeps off the vector registers, which a system call must preserve.
add_library(vgrid_vdso MODULE vdso.cpp entries.S)
target_include_directories(vgrid_vdso PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(vgrid_vdso PROPERTIES PREFIX "" SUFFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/vdso.lds)
target_compile_options(vgrid_vdso PRIVATE
  -O2 -g0 -ffreestanding -fno-exceptions -fno-stack-protector -fno-jump-tables -fno-sanitize=all -mgeneral-regs-only)
target_link_options(vgrid_vdso PRIVATE
  -nostdlib -s -fno-sanitize=all LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/vdso.lds LINKER:--no-undefined
  LINKER:-soname,linux-vdso.so.1 LINKER:--hash-style=both LINKER:--build-id=none LINKER:-z,max-page-size=4096)

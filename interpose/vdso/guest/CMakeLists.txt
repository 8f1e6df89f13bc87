# Code that runs in guests has no C library and no data, and keeps off the vector registers, which a system call must
# preserve. `script` is the linker's, and the further arguments are the sources.
function(vgrid_guest_code name script)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  target_compile_options(${name} PRIVATE
    -O2 -g0 -ffreestanding -fno-exceptions -fno-stack-protector -fno-jump-tables -fno-sanitize=all -mno-sse -mno-mmx)
  target_link_options(${name} PRIVATE
    -nostdlib -s -fno-sanitize=all LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/${script} LINKER:--no-undefined
    LINKER:--build-id=none LINKER:-z,max-page-size=4096)
endfunction()

vgrid_guest_code(vgrid_vdso vdso.lds vdso.cpp counter_entry.S)
target_link_options(vgrid_vdso PRIVATE LINKER:-soname,linux-vdso.so.1 LINKER:--hash-style=both)

vgrid_guest_code(vgrid_transfers transfers.lds entries.S transfers.cpp socket_calls.cpp)
set_target_properties(vgrid_transfers PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(vgrid_init init/main.cpp ../core/errors.cpp ../core/fd.cpp ../core/text.cpp)
set_target_properties(vgrid_init PROPERTIES UNITY_BUILD ON)
target_link_options(vgrid_init PRIVATE -static -s LINKER:--gc-sections)

pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)
vgrid_part(virtualizer interpose grid PkgConfig::mnl)
target_sources(virtualizer PRIVATE init/image.S)
set_source_files_properties(init/image.S PROPERTIES
  COMPILE_DEFINITIONS INIT_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/vgrid_init"
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/vgrid_init)
add_dependencies(virtualizer vgrid_init)

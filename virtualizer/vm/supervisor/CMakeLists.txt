add_subdirectory(agent)
add_subdirectory(plugin)

find_package(pugixml REQUIRED)
pkg_check_modules(supervisor_libraries REQUIRED IMPORTED_TARGET libvirt libarchive libkmod)
vgrid_library(supervisor . virtualizer_vm pugixml::pugixml PkgConfig::supervisor_libraries)
vgrid_embed(supervisor vgrid_agent)
vgrid_embed(supervisor vgrid_plugin)

# A program of its own, so that a grid without virtual machines does not load libvirt.
add_executable(vgrid-vm main.cpp)
target_link_libraries(vgrid-vm PRIVATE supervisor)
set_target_properties(vgrid-vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS vgrid-vm)

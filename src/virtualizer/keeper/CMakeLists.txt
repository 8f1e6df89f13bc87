add_subdirectory(agent)
add_subdirectory(plugin)

find_package(pugixml REQUIRED)
pkg_check_modules(keeper_libraries REQUIRED IMPORTED_TARGET libvirt libarchive libkmod)
vgrid_part(keeper virtualizer pugixml::pugixml PkgConfig::keeper_libraries)
vgrid_embed(keeper vgrid_agent)
vgrid_embed(keeper vgrid_plugin)

# A program of its own, so that a grid without virtual machines does not load libvirt.
add_executable(vgrid-vm main.cpp)
target_link_libraries(vgrid-vm PRIVATE keeper)
set_target_properties(vgrid-vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS vgrid-vm)

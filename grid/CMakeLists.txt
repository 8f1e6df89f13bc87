find_package(yaml-cpp REQUIRED)
vgrid_library(grid . core yaml-cpp csv re2)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/vgrid/components)
target_compile_definitions(grid PRIVATE
  VGRID_INSTALLED_LIBRARY="${to_library}" VGRID_SOURCE_LIBRARY="${PROJECT_SOURCE_DIR}/configs/components")

add_subdirectory(import)

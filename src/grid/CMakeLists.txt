find_package(yaml-cpp REQUIRED)
vgrid_part(grid core yaml-cpp)

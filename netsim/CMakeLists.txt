# The TCP is a library of its own, so that it can use neither ns-3 nor the grid.
add_subdirectory(tcp)

# Debian's CMake and pkg-config files for ns-3 name programs and libraries that it does not install.
foreach(module core network internet point-to-point traffic-control)
  find_library(ns3_${module} ns3-${module} REQUIRED)
  list(APPEND ns3 ${ns3_${module}})
endforeach()
vgrid_library(netsim . grid tcp ${ns3})

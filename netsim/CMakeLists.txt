# Debian's CMake and pkg-config files for ns-3 name programs and libraries that it does not install.
foreach(module core network internet point-to-point traffic-control)
  find_library(ns3_${module} ns3-${module} REQUIRED)
  list(APPEND ns3 ${ns3_${module}})
endforeach()
vgrid_library(netsim . grid ${ns3})
# Nothing in vgrid calls packet/scoreboard.cpp, so the linker must be told to keep it.
target_link_options(netsim INTERFACE
  LINKER:--undefined=_ZNK3ns311TcpTxBuffer7NextSegEPNS_14SequenceNumberIjiEES3_b)

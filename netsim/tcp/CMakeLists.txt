vgrid_library(tcp . core)

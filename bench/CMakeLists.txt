# The benchmarks build these when they need them.
function(bench_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

bench_program(work work.c)
bench_program(work-static work.c -static)
bench_program(vgrid_flows vgrid_flows.cpp netsim)
# From netsim it takes only the two functions that mend ns-3.
bench_program(ns3_transfer ns3_transfer.cpp netsim ns3-applications)
bench_program(simgrid_flows simgrid_flows.cpp simgrid)

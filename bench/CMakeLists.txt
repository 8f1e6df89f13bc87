# The benchmarks build these when they need them.
function(bench_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

bench_program(work work.c)
bench_program(work-static work.c -static)
bench_program(vgrid_flows vgrid_flows.cpp netsim)
bench_program(simgrid_flows simgrid_flows.cpp simgrid)

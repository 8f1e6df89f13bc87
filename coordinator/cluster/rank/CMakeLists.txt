pkg_check_modules(open_mpi REQUIRED IMPORTED_TARGET ompi-c)
vgrid_library(worker_rank . coordinator PkgConfig::open_mpi)
target_compile_definitions(worker_rank PRIVATE OMPI_SKIP_MPICXX)

# A program of its own, so that one worker needs no MPI.
add_executable(vgrid-worker main.cpp)
target_link_libraries(vgrid-worker PRIVATE worker_rank)
set_target_properties(vgrid-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS vgrid-worker)

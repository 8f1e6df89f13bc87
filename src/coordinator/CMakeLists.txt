vgrid_part(coordinator virtualizer netsim)

# Debian's plain names may be MPICH's.
find_program(VGRID_MPIRUN NAMES mpirun.openmpi mpirun REQUIRED)
target_compile_definitions(coordinator PRIVATE VGRID_MPIRUN="${VGRID_MPIRUN}")
add_subdirectory(member)

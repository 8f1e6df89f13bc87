# Each folder may use only those that it names here, and those that they name.
vgrid_library(coordinator_jobs jobs virtualizer_host)
vgrid_library(coordinator_sync sync coordinator_jobs netsim)
vgrid_library(coordinator_run run coordinator_sync virtualizer_vm virtualizer_image)
vgrid_embed(coordinator_run vgrid_provision_script run/provision-root.sh)
vgrid_embed(coordinator_run vgrid_enter_script run/enter-root.sh)
vgrid_library(coordinator cluster coordinator_run)

# Debian's plain names may be MPICH's.
find_program(VGRID_MPIRUN NAMES mpirun.openmpi mpirun REQUIRED)
target_compile_definitions(coordinator PRIVATE VGRID_MPIRUN="${VGRID_MPIRUN}")
add_subdirectory(cluster/rank)

# Each folder may use only those that it names here, and those that they name.
vgrid_library(coordinator_jobs jobs virtualizer_host)
vgrid_library(coordinator_sync sync coordinator_jobs netsim)
vgrid_library(coordinator_run run coordinator_sync virtualizer_vm)
# The shared libarchive would load libxml2 and ICU, which slows every start of vgrid and every fork of a host.
find_library(static_libarchive libarchive.a REQUIRED)
# The linker wants each library named that both it and libdw refer to.
vgrid_library(coordinator cluster coordinator_run ${static_libarchive} -l:libacl.so.1 -l:libz.so.1 -l:liblzma.so.5
              -l:libbz2.so.1 -l:libzstd.so.1)
# The static one refers to every format that it knows. This drops those that are not used, and so their libraries.
target_link_options(coordinator PUBLIC LINKER:--gc-sections)

# Debian's plain names may be MPICH's.
find_program(VGRID_MPIRUN NAMES mpirun.openmpi mpirun REQUIRED)
target_compile_definitions(coordinator PRIVATE VGRID_MPIRUN="${VGRID_MPIRUN}")
add_subdirectory(cluster/rank)

add_subdirectory(host/init)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)
vgrid_library(virtualizer_host host interpose grid PkgConfig::mnl)
vgrid_embed(virtualizer_host vgrid_init)
vgrid_embed(virtualizer_host vgrid_event_script host/setup/vgrid-event)
vgrid_embed(virtualizer_host vgrid_core_script host/vgrid-core)
vgrid_library(virtualizer_vm vm virtualizer_host)
add_subdirectory(vm/supervisor)
# The shared libarchive would load libxml2 and ICU, which slows every start of vgrid and every fork of a host.
find_library(static_libarchive libarchive.a REQUIRED)
vgrid_library(virtualizer_image image virtualizer_host ${static_libarchive} -l:libacl.so.1 -l:libz.so.1
              -l:liblzma.so.5 -l:libbz2.so.1 -l:libzstd.so.1)
# The static one refers to every format that it knows. This drops those that are not used, and so their libraries.
target_link_options(virtualizer_image PUBLIC LINKER:--gc-sections)

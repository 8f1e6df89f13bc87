find_package(pugixml REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
pkg_check_modules(igraph REQUIRED IMPORTED_TARGET igraph)
vgrid_library(importer . grid pugixml::pugixml PkgConfig::igraph ICU::uc ICU::i18n)

# A program of its own, because igraph loads the machine's BLAS. That slows every start, and OpenBLAS starts threads,
# which a process that makes user namespaces must not have.
add_executable(vgrid-import main.cpp)
target_link_libraries(vgrid-import PRIVATE importer)
set_target_properties(vgrid-import PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS vgrid-import)

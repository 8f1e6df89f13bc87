# A static program that starts guests. The sources are compiled with it, so that it has no more of core than it needs.
function(vgrid_process_one name)
  set(src ${PROJECT_SOURCE_DIR})
  add_executable(${name} ${ARGN} ${src}/virtualizer/host/init/program.cpp ${src}/core/errors.cpp ${src}/core/fd.cpp ${src}/core/text.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 VGRID_STATIC ON)
  target_include_directories(${name} PRIVATE ${src})
  target_link_options(${name} PRIVATE -static -s LINKER:--gc-sections)
endfunction()

vgrid_process_one(vgrid_init main.cpp)

vgrid_library(core . fmt::fmt)

# Workers of different builds must refuse each other, so the version has a hash of all sources.
foreach(part ${VGRID_PARTS})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ../${part}/*.cpp ../${part}/*.h)
  list(APPEND everything ${sources})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${everything})
foreach(source ${everything})
  file(SHA256 ${source} part)
  string(SHA256 sum "${sum}${part}")
endforeach()
string(SUBSTRING ${sum} 0 10 sum)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS VGRID_VERSION="${PROJECT_VERSION}+${sum}")

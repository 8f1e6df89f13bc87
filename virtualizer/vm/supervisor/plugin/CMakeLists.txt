add_library(vgrid_plugin MODULE plugin.cpp)
set_target_properties(vgrid_plugin PROPERTIES PREFIX "" SUFFIX "")
target_link_options(vgrid_plugin PRIVATE -s)
target_include_directories(vgrid_plugin PRIVATE ${PROJECT_SOURCE_DIR})

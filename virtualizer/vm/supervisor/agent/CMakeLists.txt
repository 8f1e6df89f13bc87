file(GLOB sources CONFIGURE_DEPENDS *.cpp)
vgrid_process_one(vgrid_agent ${sources} ${PROJECT_SOURCE_DIR}/core/net_settings.cpp)

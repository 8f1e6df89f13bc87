find_package(nlohmann_json REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(pugixml REQUIRED)
vgrid_library(report . grid nlohmann_json::nlohmann_json pugixml::pugixml SQLiteCpp gsl)

find_program(VGRID_ESBUILD esbuild REQUIRED)
find_file(VGRID_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist NO_DEFAULT_PATH REQUIRED DOC "D3, version 5")
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*.ts)
add_custom_command(
  OUTPUT page.js DEPENDS ${page_sources}
  COMMAND ${VGRID_ESBUILD} main.ts --bundle --target=es2020 --log-level=warning --outfile=${CMAKE_CURRENT_BINARY_DIR}/page.js
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/page)

vgrid_embed(report vgrid_schema schema.sql)
vgrid_embed(report vgrid_page_query page.sql)
vgrid_embed(report vgrid_trace_query trace.sql)
vgrid_embed(report vgrid_page_frame page/frame.html)
vgrid_embed(report vgrid_page_style page/style.css)
vgrid_embed(report vgrid_page_script ${CMAKE_CURRENT_BINARY_DIR}/page.js)
vgrid_embed(report vgrid_d3 ${VGRID_D3})

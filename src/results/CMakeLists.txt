find_package(nlohmann_json REQUIRED)
vgrid_part(results grid nlohmann_json::nlohmann_json)

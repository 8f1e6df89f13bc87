// Reads the settings of one host or one link.
#pragma once

#include "grid/experiment.h"
#include "grid/yaml/value.h"

namespace vgrid {

Speed parse_speed(std::string_view text);
double parse_load(std::string_view text);
/// Whether it says "up".
bool parse_state(std::string_view text);

/// The canonical path of a folder of the machine.
std::filesystem::path read_folder(const yaml::Value& value);

/// The keys of a host or of `defaults`, and `extra` ones.
yaml::Fields host_fields(const yaml::Value& value, std::vector<std::string> extra = {});
HostSpec read_host_spec(const yaml::Fields& fields, HostSpec defaults);

yaml::Fields link_fields(const yaml::Value& value, std::vector<std::string> extra = {});
LinkSpec read_link_spec(const yaml::Fields& fields, LinkSpec defaults);

}  // namespace vgrid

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

/// One value, or a list of two.
template <class Quantity>
std::optional<BothWays<Quantity>> read_both_ways(const yaml::Fields& fields, std::string_view key,
                                                 Quantity (*parse)(std::string_view)) {
  const auto value = fields.find(key);
  if (!value) return std::nullopt;
  const std::vector<yaml::Value> ways =
      value->is(yaml::Tree::Kind::list) ? value->items() : std::vector{*value};
  if (ways.empty() || ways.size() > 2) value->fail("must be one value, or two: from the first end, and back");
  return {{ways.front().parsed(parse), ways.back().parsed(parse)}};
}

/// For a link that must say its bandwidth and latency.
LinkSpec read_whole_link_spec(const yaml::Fields& fields);
yaml::Fields link_fields(const yaml::Value& value, std::vector<std::string> extra = {});
LinkSpec read_link_spec(const yaml::Fields& fields, LinkSpec defaults);

/// An absolute path, in its plainest form.
std::string parse_mount_point(std::string_view text);
/// It may be a plain folder too.
Image read_image(const yaml::Value& value);
/// Refuses those that are vgrid's own, and blames `entry`.
std::string read_mount_point(const yaml::Value& entry, const std::string& text);

}  // namespace vgrid

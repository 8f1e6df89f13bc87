// Reads the text of a command, a file or an environment variable. It may come from a file beside the YAML,
// or describe hosts, so that a component can write its middleware's settings.
#pragma once

#include "grid/directory.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// The hosts of a name, a range, a site, `all`, or a list of these; each once.
std::vector<HostId> read_hosts(const yaml::Value& value, const Directory& directory);

class TextReader {
 public:
  TextReader(const Grid& grid, const Directory& directory) : grid_(grid), directory_(directory) {}

  /// Plain text, `{from: FILE}`, `{hosts: HOSTS, as: LINE}`, `{host: HOST, as: LINE}`, or a list of these.
  std::string read(const yaml::Value& value);

 private:
  std::string from_mapping(const yaml::Value& value);
  std::string describe(HostId host, const yaml::Value& line) const;
  void count(std::size_t bytes, const yaml::Value& where);

  const Grid& grid_;
  const Directory& directory_;
  std::size_t bytes_ = 0;
};

}  // namespace vgrid

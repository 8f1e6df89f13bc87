// From a SimGrid platform, or a graph in GraphML or GML, to an experiment file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace vgrid::importer {

struct Imported {
  /// It has been read back as an experiment, so `vgrid check` accepts it.
  std::string experiment;
  std::string notes;
};

/// Throws InputError.
Imported import_file(const std::filesystem::path& file, std::optional<std::size_t> hosts_per_site);

}  // namespace vgrid::importer

#include "grid/components/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "core/text.h"
#include "grid/limits.h"

namespace vgrid {

namespace fs = std::filesystem;

fs::path library_folder() {
  const fs::path installed = fs::read_symlink("/proc/self/exe").parent_path() / VGRID_INSTALLED_LIBRARY;
  std::error_code ignored;
  return fs::is_directory(installed, ignored) ? installed.lexically_normal() : fs::path(VGRID_SOURCE_LIBRARY);
}

std::vector<std::string> yaml_names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem());
  }
  if (error)
    throw InputError(fmt::format("cannot read the library {}: {}", folder.string(), error.message()));
  std::ranges::sort(names);
  return names;
}

fs::path find_component(const yaml::Value& name) {
  if (name.text().find_first_of("/.") != std::string::npos) return name.file_path().lexically_normal();
  const fs::path folder = library_folder();
  const std::vector<std::string> names = name.blame([&] { return yaml_names_in(folder); });
  const std::string wanted = lower_case(trimmed(name.text()));
  if (std::ranges::count(names, wanted) == 0) {
    name.fail(fmt::format("unknown component \"{0}\"{1} (a file of your own is written ./{0}.yaml)",
                          name.text(), nearest_or_all(wanted, names)));
  }
  return folder / (wanted + ".yaml");
}

std::string read_source(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (std::array<char, 65536> block; stream && text.size() <= limits::kFileBytes;) {
    stream.read(block.data(), block.size());
    text.append(block.data(), stream.gcount());
  }
  if (text.size() > limits::kFileBytes) {
    throw InputError(
        fmt::format("{}: larger than the limit of {} MiB", file.string(), limits::kFileBytes >> 20));
  }
  if (!stream.eof())
    throw InputError(fmt::format("{}: cannot read the file: {}", file.string(), std::strerror(errno)));
  return text;
}

}  // namespace vgrid

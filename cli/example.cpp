// `vgrid example`.
#include <fmt/format.h>

#include <set>

#include "cli/commands.h"
#include "core/errors.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "report/terminal_text.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

/// The first sentence of the comment that a file opens with.
std::string summary_of(const std::string& text) {
  std::string comment;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("# ")) break;
    comment += line.substr(1);
  }
  comment += " ";
  return std::string(trimmed(comment.substr(0, comment.find(". "))));
}

/// The file, and those beside it that it names, in turn.
void add_with_needs(const fs::path& examples, const fs::path& file, std::set<fs::path>& files) {
  if (!files.insert(file).second) return;
  const std::string text = read_source(examples / file);
  for (const auto& entry : fs::recursive_directory_iterator(examples)) {
    const fs::path other = entry.path().lexically_relative(examples);
    const bool is_example = !other.has_parent_path() && other.extension() == ".yaml";
    if (entry.is_regular_file() && !is_example && text.find(other.string()) != std::string::npos)
      add_with_needs(examples, other, files);
  }
}

}  // namespace

int example_command(const std::optional<std::string>& name, const fs::path& folder) {
  const fs::path examples = library_folder().parent_path();
  const std::vector<std::string> names = yaml_names_in(examples);
  if (!name) {
    std::vector<TextRow> rows;
    for (const std::string& one : names)
      rows.push_back({one, summary_of(read_source(examples / (one + ".yaml")))});
    fmt::print("{}", aligned(rows, 2));
    return kSucceeded;
  }
  const std::string wanted = fs::path(lower_case(*name)).stem();
  if (std::ranges::count(names, wanted) == 0)
    throw InputError(fmt::format("unknown example \"{}\"{}", *name, nearest_or_all(wanted, names)));
  std::set<fs::path> files;
  add_with_needs(examples, wanted + ".yaml", files);
  try {
    for (const fs::path& file : files) {
      if (fs::exists(folder / file) && read_source(folder / file) != read_source(examples / file))
        throw InputError(
            fmt::format("{} is there already, and differs", (folder / file).lexically_normal().string()));
    }
    for (const fs::path& file : files) {
      fs::create_directories((folder / file).parent_path());
      fs::copy_file(examples / file, folder / file, fs::copy_options::skip_existing);
      fmt::print("{}\n", (folder / file).lexically_normal().string());
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("cannot copy the example into {}: {}", folder.string(), error.code().message()));
  }
  return kSucceeded;
}

}  // namespace vgrid

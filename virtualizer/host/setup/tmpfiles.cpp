#include "virtualizer/host/setup/tmpfiles.h"

#include <map>
#include <sstream>

#include <algorithm>
#include "core/text.h"

namespace vgrid::setup {
namespace {

namespace fs = std::filesystem;

/// `accounts` is the text of /etc/passwd or /etc/group.
std::optional<id_t> id_in(std::string_view accounts, std::string_view name) {
  if (name.starts_with(':')) name.remove_prefix(1);
  if (name.empty() || name == "-" || name == "root") return 0;
  for (const std::string_view line : split(accounts, '\n')) {
    if (const auto fields = split(line, ':'); fields.size() > 2 && fields[0] == name) name = fields[2];
  }
  const auto number = to_number(name);
  return number && *number >= 0 && *number < UINT32_MAX ? std::optional(static_cast<id_t>(*number))
                                                        : std::nullopt;
}

std::optional<launch::RuntimeEntry> parse_line(const std::string& line, std::string_view users,
                                               std::string_view groups) {
  std::istringstream words(line);
  std::string type;
  fs::path path;
  std::array<std::string, 5> fields;
  auto& [mode, user, group, age, argument] = fields;
  words >> type >> path >> mode >> user >> group >> age >> std::ws;
  std::getline(words, argument);
  path = path.lexically_normal();
  if (path.native().starts_with("/var/run/")) path = path.native().substr(std::size("var"));
  if (path.native().starts_with("/var/lock/")) path = "/run" + path.native().substr(std::size("var"));
  if (!path.native().starts_with("/run/") || line.find('%') != line.npos) return std::nullopt;
  // Files that are only for the boot, such as nologin, are gone again by the time that programs run.
  const mode_t kind = std::string_view("dDvqQ").find(type[0]) != std::string_view::npos ? S_IFDIR
                      : type[0] == 'L'                                                  ? S_IFLNK
                      : type[0] == 'f' && type.find('!') == type.npos                   ? S_IFREG
                                                                                        : 0;
  const auto owner = id_in(users, user);
  const auto owning_group = id_in(groups, group);
  if (kind == 0 || !owner || !owning_group) return std::nullopt;
  const std::size_t digits = mode.find_first_of("01234567");
  const mode_t usual = kind == S_IFDIR ? 0755 : 0644;
  const mode_t permissions = digits == mode.npos ? usual : std::strtoul(&mode[digits], nullptr, 8) & ALLPERMS;
  return {{path, kind | permissions, *owner, *owning_group, argument == "-" ? "" : argument}};
}

}  // namespace

std::vector<launch::RuntimeEntry> read_tmpfiles(const fs::path& root) {
  // A file in an earlier folder hides those of its name, and the first line for a path stands.
  std::map<fs::path, fs::path> files;
  for (const char* folder : {"etc", "usr/local/lib", "usr/lib"}) {
    std::error_code ignored;
    for (const fs::path& file : fs::directory_iterator(root / folder / "tmpfiles.d", ignored)) {
      if (file.extension() == ".conf") files.try_emplace(file.filename(), file);
    }
  }
  const std::string users = read_file(root / "etc/passwd").value_or("");
  const std::string groups = read_file(root / "etc/group").value_or("");
  std::map<fs::path, launch::RuntimeEntry> by_path;
  for (const auto& [name, file] : files) {
    std::istringstream lines(read_file(file).value_or(""));
    for (std::string line; std::getline(lines, line);) {
      if (const auto entry = parse_line(line, users, groups)) by_path.try_emplace(entry->path, *entry);
    }
  }
  std::vector<launch::RuntimeEntry> entries;
  for (const auto& [path, entry] : by_path) {
    // A link could lead out of the host while that is being made.
    const auto is_above = [&, &path = path](const launch::RuntimeEntry& other) {
      return S_ISLNK(other.mode) && path.native().starts_with(other.path.native() + "/");
    };
    if (std::ranges::none_of(entries, is_above)) entries.push_back(entry);
  }
  return entries;
}

}  // namespace vgrid::setup

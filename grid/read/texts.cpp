#include "grid/read/texts.h"

#include <fmt/format.h>

#include <algorithm>
#include <locale>
#include <unordered_set>

#include "core/machine.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "grid/limits.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

using yaml::Tree;
using yaml::Value;

bool is_utf8(const std::string& text) {
  std::mbstate_t state{};
  const auto* start = reinterpret_cast<const char8_t*>(text.data());
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
             .length(state, start, start + text.size(), text.size()) == std::ssize(text);
}

/// As if it stood in the YAML file, which drops a byte order mark and reads CRLF as one line end.
std::string text_of_file(const std::filesystem::path& file) {
  const std::string saved = read_source(file);
  if (saved.find('\0') != std::string::npos || !is_utf8(saved)) {
    throw InputError(file.string() + " is not UTF-8 text; hosts find other files under /grid/input");
  }
  std::string text;
  for (std::size_t i = saved.starts_with("\ufeff") ? 3 : 0; i < saved.size(); ++i) {
    if (saved.compare(i, 2, "\r\n") != 0) text += saved[i];
  }
  return text;
}

}  // namespace

std::vector<HostId> read_hosts(const Value& value, const Directory& directory) {
  std::vector<HostId> hosts;
  std::unordered_set<HostId> seen;
  for (const Value& part : value.flat_items()) {
    for (const std::string_view pattern : split_outside_brackets(part.text())) {
      for (const HostId host : part.blame([&] { return directory.select(pattern); })) {
        if (seen.insert(host).second) hosts.push_back(host);
      }
    }
  }
  if (hosts.empty()) value.fail("selects no host");
  return hosts;
}

std::string TextReader::read(const Value& value) {
  if (value.is(Tree::Kind::null)) return "";
  if (value.is(Tree::Kind::text)) return value.text();
  if (value.is(Tree::Kind::map)) return from_mapping(value);
  std::string text;
  for (const Value& item : value.items()) {
    text += read(item);
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
  }
  return text;
}

std::string TextReader::from_mapping(const Value& value) {
  const yaml::Fields fields(value, {"from", "hosts", "host", "as"});
  const auto from = fields.find("from");
  const auto one = fields.find("host");
  const auto many = fields.find("hosts");
  const auto line = fields.find("as");
  if (from.has_value() + one.has_value() + many.has_value() != 1 || (from && line)) {
    value.fail("give `from` alone, or one of `host` and `hosts`; if this is text, put it in quotes");
  }
  std::string text;
  if (from) {
    text = from->blame([&] { return text_of_file(from->file_path()); });
    count(text.size(), value);
    return text;
  }
  const std::vector<HostId> hosts = read_hosts(one ? *one : *many, directory_);
  if (one && hosts.size() > 1) one->fail(fmt::format("must be one host, not {}", hosts.size()));
  for (const HostId host : hosts) {
    const std::string description = line ? describe(host, *line) : grid_.name_of(host);
    count(description.size() + 1, value);
    text += description + "\n";
  }
  return text;
}

std::string TextReader::describe(HostId host, const Value& line) const {
  const HostSpec& spec = grid_.spec_of(host);
  const std::vector<std::string> names{"name",  "short",      "site",  "address",
                                       "cores", "memory_mib", "speed", "core_hour"};
  const std::array facts{
      grid_.name_of(host),
      directory_.shortest_name(grid_[host].node),
      grid_.name_of(grid_[host].site),
      grid_.node_of(host).main_address().text(),
      std::to_string(spec.cores),
      std::to_string(spec.memory.value_or(machine_memory()).count >> 20),
      fmt::to_string(spec.speed.flop_rate ? *spec.speed.flop_rate / 1e9 : spec.speed.factor),
      fmt::to_string(spec.price.value_or(HostPrice()).core_hour)};
  std::string text;
  for (std::string_view rest = line.text(); !rest.empty();) {
    if (!rest.starts_with('{') || rest.starts_with("{{")) {
      text += rest[0];
      rest.remove_prefix(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
      continue;
    }
    const std::size_t close = rest.find('}');
    const std::string name = lower_case(rest.substr(1, close - 1));
    const auto found = std::ranges::find(names, name);
    if (close == std::string_view::npos) line.fail("a { is not closed; write {{ for a plain one");
    if (found == names.end())
      line.fail(fmt::format("unknown fact {{{}}}{}", name, nearest_or_all(name, names)));
    text += facts.at(found - names.begin());
    rest.remove_prefix(close + 1);
  }
  return text;
}

void TextReader::count(std::size_t bytes, const Value& where) {
  if ((bytes_ += bytes) > limits::kTextBytes) {
    where.fail(
        fmt::format("files and lists of hosts expand past the limit of {} MiB", limits::kTextBytes >> 20));
  }
}

}  // namespace vgrid

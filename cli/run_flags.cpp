#include "cli/run_flags.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "coordinator/run/run.h"
#include "core/fd.h"

namespace vgrid {
namespace {

constexpr int kRecordFormat = 1;
constexpr std::array<std::pair<const char*, bool RunArguments::*>, 4> kFlags{
    {{"record", &RunArguments::records},
     {"no_fast_path", &RunArguments::without_fast_path},
     {"no_loop_skipping", &RunArguments::without_loop_skipping},
     {"no_trains", &RunArguments::without_trains}}};

std::filesystem::path flags_file(const std::filesystem::path& results) {
  return results / kRecordFolder / "record.json";
}

}  // namespace

void write_run_flags(const std::filesystem::path& results, const RunArguments& arguments) {
  if (!arguments.records && !arguments.without_loop_skipping && !arguments.without_trains) return;
  nlohmann::ordered_json flags{{"format", kRecordFormat}};
  for (const auto& [name, flag] : kFlags) flags[name] = arguments.*flag;
  std::filesystem::create_directories(flags_file(results).parent_path());
  write_file(flags_file(results), flags.dump(2) + "\n");
}

void read_run_flags(const std::filesystem::path& results, RunArguments& arguments) {
  const auto text = read_file(flags_file(results));
  if (!text) return;
  auto flags = nlohmann::json::parse(*text, nullptr, false);
  if (!flags.is_object() || flags["format"] != kRecordFormat)
    throw InputError(fmt::format("{} is not of format {}, which this vgrid replays",
                                 flags_file(results).string(), kRecordFormat));
  for (const auto& [name, flag] : kFlags) arguments.*flag = flags[name] == true;
}

}  // namespace vgrid

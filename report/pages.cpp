#include "report/pages.h"

#include <nlohmann/json.hpp>

#include <fmt/format.h>
#include <fmt/os.h>

#include "core/embedded.h"
#include "core/fd.h"
#include "report/database.h"
#include "report/sweep/plan.h"

namespace vgrid {

VGRID_EMBEDDED(vgrid_page_query)
VGRID_EMBEDDED(vgrid_trace_query)
VGRID_EMBEDDED(vgrid_page_frame)
VGRID_EMBEDDED(vgrid_page_style)
VGRID_EMBEDDED(vgrid_page_script)
VGRID_EMBEDDED(vgrid_d3)

std::filesystem::path write_page(const std::filesystem::path& folder, std::string_view json) {
  // With each "<" escaped, nothing in the data can end the HTML element that holds it.
  std::string data;
  for (std::size_t next; (next = json.find('<')) != std::string_view::npos; json.remove_prefix(next + 1))
    data.append(json.substr(0, next)).append("\\u003c");
  data.append(json);
  const std::string page = fmt::format(fmt::runtime(vgrid_page_frame()),
                                       fmt::arg("style", vgrid_page_style()), fmt::arg("data", data),
                                       fmt::arg("d3", vgrid_d3()), fmt::arg("script", vgrid_page_script()));
  std::filesystem::path file = folder / "report.html";
  replace_file(file, page);
  return file;
}

std::filesystem::path write_run_page(const std::filesystem::path& folder) {
  std::filesystem::path file;
  const std::filesystem::path whole = std::filesystem::canonical(folder);
  auto origin =
      nlohmann::json::parse(read_file(whole.parent_path() / sweep::kPointName).value_or(""), nullptr, false);
  if (origin.is_object()) origin["repeat"] = whole.filename();
  const std::string start =
      origin.is_object() ? fmt::format("{{\"origin\":{},",
                                       origin.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
                         : "{";
  query_database(folder, vgrid_page_query(), [&](std::string_view json) {
    file = write_page(folder, start + std::string(json.substr(1)));
  });
  return file;
}

std::filesystem::path write_trace(const std::filesystem::path& folder) {
  std::filesystem::path file = folder / "trace.json";
  replace_file(file, [&](const std::string& draft) {
    fmt::ostream out = fmt::output_file(draft);
    const char* before = "{\"traceEvents\": [";
    query_database(folder, vgrid_trace_query(),
                   [&](std::string_view event) { out.print("{}\n{}", std::exchange(before, ","), event); });
    out.print("]}}\n");
    out.close();
  });
  return file;
}

}  // namespace vgrid

#include "report/sweep/junit.h"

#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "core/fd.h"
#include "report/table_writer.h"
#include "report/terminal_text.h"

namespace vgrid::sweep {
namespace {

// XML can hold neither control characters nor bytes that are not UTF-8.
void set_text(pugi::xml_node node, const char* name, const std::string& text) {
  node.append_attribute(name) = as_utf8(printable(text)).c_str();
}

/// Null for a run that has ended well.
const char* element_for(const Yield& yield) {
  if (yield.status == "error") return "error";
  return !yield.is_finished() ? "skipped" : yield.status == "ok" ? nullptr : "failure";
}

}  // namespace

void write_junit(const SweepResults& results, const std::filesystem::path& file) {
  const Plan& plan = results.plan;
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    const Point& place = plan.points[point];
    const std::string name =
        place.values.empty() ? plan.name
                             : fmt::format("{} ({})", plan.name, fmt::join(plan.assignments(place), ", "));
    pugi::xml_node suite = suites.append_child("testsuite");
    set_text(suite, "name", name);
    std::map<std::string, std::size_t> counts;
    for (std::size_t repeat = 0; repeat < plan.repeats(); ++repeat) {
      const Yield& yield = results.yields[point][repeat];
      pugi::xml_node test = suite.append_child("testcase");
      set_text(test, "classname", name);
      set_text(test, "name", fmt::format("seed {}", place.seeds[repeat]));
      test.append_attribute("time") = fmt::format("{:.6f}", yield.values[0].value_or(0)).c_str();
      const char* element = element_for(yield);
      if (!element) continue;
      ++counts[element];
      pugi::xml_node problem = test.append_child(element);
      set_text(problem, "message", yield.reason.empty() ? yield.status : yield.reason);
      if (yield.is_finished())
        problem.text() = as_utf8(printable((results.folder / place.results(repeat)).string())).c_str();
    }
    suite.append_attribute("tests") = plan.repeats();
    for (const auto& [attribute, element] :
         {std::pair{"failures", "failure"}, {"errors", "error"}, {"skipped", "skipped"}})
      suite.append_attribute(attribute) = counts[element];
  }
  std::ostringstream text;
  document.save(text, "  ");
  replace_file(file, text.str());
}

}  // namespace vgrid::sweep

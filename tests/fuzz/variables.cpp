#include "grid/yaml/variables.h"

#include "core/text.h"
#include "fuzzing.h"

using namespace vgrid;
using yaml::Value;

// The lines are the values of a, b and c, and then a text that may use them.
void try_text(const std::string& text) {
  const yaml::Place place = yaml::parse("{}", "fuzz.yaml")->place;
  const auto lines = split(text, '\n');
  yaml::Variables variables;
  for (std::size_t i = 0; i < 3 && i + 1 < lines.size(); ++i) {
    const std::string name(1, "abc"[i]);
    variables.define(Value(yaml::text_tree(std::string(lines[i]), place), name, name, place));
  }
  const auto fill = [&](const std::string& one) {
    return variables.fill(Value(yaml::text_tree(one, place)))->text;
  };
  promise(fill(yaml::escape_variables(text)) == text);
  if_taken([&] { return fill(std::string(lines.back())); },
           [&](const std::string& filled) {
             promise(filled == lines.back() || lines.back().find("$<") != std::string_view::npos);
           });
}

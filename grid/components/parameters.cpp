#include "grid/components/parameters.h"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>

#include "core/text.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

using yaml::Tree;
using yaml::Value;

/// Its items, which may also be written with commas between them.
yaml::TreePtr matching_items(const Value& value, const Value& rule) {
  regex_t pattern;
  if (regcomp(&pattern, fmt::format("^({})$", rule.text()).c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    rule.fail("is not an extended regular expression");
  }
  const std::unique_ptr<regex_t, decltype(&regfree)> owner(&pattern, regfree);
  auto list = std::make_shared<Tree>(Tree{Tree::Kind::list, value.tree()->place, {}, {}});
  for (const Value& item : value.flat_items()) {
    for (const std::string_view text : split_outside_brackets(item.text())) {
      if (regexec(&pattern, std::string(text).c_str(), 0, nullptr, 0) != 0) {
        item.fail(fmt::format("\"{}\" does not have the form {}", text, rule.text()));
      }
      list->add({nullptr, yaml::text_tree(std::string(text), item.tree()->place)});
    }
  }
  return list->entries.size() == 1 ? list->entries[0].value : list;
}

yaml::TreePtr chosen(const Value& value, const Value& rule) {
  const std::vector<Value> choices = rule.items();
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const Value& choice : choices) words.push_back(lower_case(choice.text()));
  return choices[value.choice(words)].tree();
}

}  // namespace

void pass_parameters(const Value& use, const std::vector<Value>& given, const std::vector<Value>& definitions,
                     yaml::Variables& variables) {
  std::vector<std::string> names;
  names.reserve(definitions.size());
  for (const Value& definition : definitions) names.push_back(definition.key());
  std::vector<bool> passed(names.size());
  for (const Value& value : given) {
    auto found = std::ranges::find(names, value.key());
    if (found == names.end()) found = std::ranges::find(names, lower_case(value.key()), lower_case);
    if (found == names.end()) {
      value.fail(
          fmt::format("unknown parameter \"{}\"{}", value.key(),
                      names.empty() ? "; the component has none" : nearest_or_all(value.key(), names)));
    }
    if (value.is(Tree::Kind::null)) value.fail("has no value");
    if (passed[found - names.begin()]) value.fail(fmt::format("repeated parameter \"{}\"", *found));
    passed[found - names.begin()] = true;
    variables.give(*found, value.tree());
  }
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!passed[i] && definitions[i].is(Tree::Kind::null)) missing.push_back(names[i]);
  }
  if (missing.empty()) return;
  use.fail(fmt::format("missing parameter{} \"{}\" under `with`", missing.size() > 1 ? "s" : "",
                       fmt::join(missing, "\", \"")));
}

void check_parameter(const Value& rule, const Value& use, yaml::Variables& variables) {
  const std::string& name = rule.key();
  const yaml::TreePtr tree = rule.blame([&] { return variables.value_of(name); });
  const Value value(tree, use.path().empty() ? "vars." + name : use.path() + ".with." + name, name,
                    tree->place);
  variables.give(name, rule.is(Tree::Kind::list) ? chosen(value, rule) : matching_items(value, rule));
}

}  // namespace vgrid

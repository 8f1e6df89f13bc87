#include "grid/components/fragments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.h"
#include "grid/components/library.h"
#include "grid/components/parameters.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;
using yaml::Fields;
using yaml::Tree;
using yaml::Value;

/// A file's top level, in its three parts. `x-` keys are dropped.
struct Document {
  explicit Document(const Value& whole) {
    if (!whole.is(Tree::Kind::map)) whole.fail("the file must be a mapping that starts with `vgrid: 1`");
    rest = std::make_shared<Tree>(Tree{Tree::Kind::map, whole.tree()->place, {}, {}});
    const std::vector<Value> entries = whole.entries();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const std::string key = lower_case(entries[i].key());
      if (key == "vars" || key == "accepts") {
        std::ranges::copy(entries[i].entries(), std::back_inserter(key == "vars" ? definitions : rules));
      } else if (!key.starts_with("x-")) {
        rest->add(whole.tree()->entries[i]);
      }
    }
    for (const Value& definition : definitions) variables.define(definition);
  }

  /// `use` is the entry that asks for a component, or the whole of an experiment.
  Value filled(const Value& use) {
    for (const Value& rule : rules) check_parameter(rule, use, variables);
    return Value(variables.fill(Value(rest, use.path())), use.path());
  }

  std::vector<Value> definitions;
  std::vector<Value> rules;
  std::shared_ptr<Tree> rest;
  yaml::Variables variables;
};

Fields top_fields(const Value& filled, bool is_component) {
  const std::vector<std::string> of_runs{"name", "seed", "input", "time", "models", "calibration", "metrics"};
  std::vector<std::string> keys{"vgrid", "vars",    "accepts", "use",     "defaults",
                                "sites", "routers", "links",   "setup",   "services",
                                "jobs",  "events",  "traces",  "traffic", "filesystems"};
  keys.insert(keys.end(), of_runs.begin(), of_runs.end());
  Fields top(filled, keys);
  for (const std::string& key : of_runs) {
    if (is_component && top.find(key))
      top.require(key).fail("only an experiment can set this, not a component");
  }
  const auto version = is_component ? top.find("vgrid") : top.require("vgrid");
  if (version && version->text() != "1") {
    version->fail(fmt::format("this vgrid reads format 1, not \"{}\"", version->text()));
  }
  return top;
}

class Unfolder {
 public:
  std::vector<Fragment> unfold(const Value& whole, const std::vector<std::string>& assignments) {
    Document document(whole);
    for (const std::string& assignment : assignments) document.variables.assign(assignment);
    add({top_fields(document.filled(whole), false)}, *whole.tree()->place.file);
    return std::move(fragments_);
  }

 private:
  void add(Fragment fragment, const fs::path& file) {
    const std::size_t self = fragments_.size();
    const std::vector<Value> uses = fragment.top.entries("use");
    fragments_.push_back(std::move(fragment));
    open_.push_back(file);
    for (const Value& use : uses) add_use(use, self);
    open_.pop_back();
  }

  void add_use(const Value& use, std::size_t parent) {
    if (fragments_.size() > limits::kComponents) {
      use.fail(fmt::format("past the limit of {} uses of components", limits::kComponents));
    }
    const Fields fields(use, {"component", "with", "after"});
    const Value component = fields.require("component");
    const fs::path file = find_component(component);
    Document document(Value(parsed(file, component), use.path()));
    const std::string name = fragments_[parent].full_name(use.key());
    check_task_name(use, name);
    for (const auto& [variable, text] : {std::pair{"name", use.key()}, {"full_name", name}}) {
      if (std::ranges::count(document.definitions, variable, &Value::key) == 0)
        document.variables.give(variable, yaml::text_tree(text, use.tree()->place));
    }
    pass_parameters(use, fields.entries("with"), document.definitions, document.variables);
    const Value filled = document.filled(use);
    values_ += filled.tree()->values + document.definitions.size();
    bytes_ += filled.tree()->bytes;
    if (values_ > limits::kValues || bytes_ > limits::kTextBytes) {
      use.fail(fmt::format("components expand past the limit of {} values or {} MiB", limits::kValues,
                           limits::kTextBytes >> 20));
    }
    add({top_fields(filled, true), name, parent, use, fields.items("after")}, file);
  }

  yaml::TreePtr parsed(const fs::path& file, const Value& component) {
    std::error_code ignored;
    if (std::ranges::any_of(open_,
                            [&](const fs::path& user) { return fs::equivalent(user, file, ignored); })) {
      component.fail(fmt::format("{} uses itself", file.string()));
    }
    yaml::TreePtr& tree = parsed_[file];
    if (!tree) tree = yaml::parse(component.blame([&] { return read_source(file); }), file);
    return tree;
  }

  std::vector<Fragment> fragments_;
  /// The files that lead to the one being read.
  std::vector<fs::path> open_;
  std::map<fs::path, yaml::TreePtr> parsed_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::vector<Fragment> unfold(const Value& document, const std::vector<std::string>& assignments) {
  return Unfolder().unfold(document, assignments);
}

void check_task_name(const Value& entry, const std::string& full_name) {
  const std::string& name = entry.key();
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name[0] == '.' || !std::ranges::all_of(name, allowed)) {
    entry.fail("not a valid name: use letters, digits, -, _ and .");
  }
  if (full_name.size() > limits::kTaskNameLength) {
    entry.fail(fmt::format("the full name is past the limit of {} characters", limits::kTaskNameLength));
  }
}

}  // namespace vgrid

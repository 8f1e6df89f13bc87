#include "grid/yaml/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.h"
#include "grid/limits.h"
#include "grid/yaml/arithmetic.h"

namespace vgrid::yaml {
namespace {

bool in_name(unsigned char letter) { return std::isalnum(letter) || letter == '_'; }

bool is_name(std::string_view text) {
  return !text.empty() && !std::isdigit(static_cast<unsigned char>(text[0])) &&
         std::ranges::all_of(text, in_name);
}

// What stands between a leading "$<" and its ">", if that can be an expression. Make's `$<` cannot.
std::optional<std::string_view> reference_at(std::string_view text) {
  if (!text.starts_with("$<")) return std::nullopt;
  const auto* end = std::find_if_not(text.begin() + 2, text.end(), [](char letter) {
    return in_name(letter) || std::string_view(" +-*/%().").find(letter) != std::string_view::npos;
  });
  if (end == text.end() || *end != '>') return std::nullopt;
  return std::string_view(text.begin() + 2, end);
}

}  // namespace

void Variables::define(const Value& definition) {
  if (!is_name(definition.key())) definition.fail("a variable's name has only letters, digits and _");
  definitions_.emplace(definition.key(), definition);
}

void Variables::assign(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) throw InputError(fmt::format("--set {}: write VAR=VALUE", assignment));
  const std::string name(trimmed(assignment.substr(0, equals)));
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) {
    throw InputError(
        fmt::format("{}: the file has no variable \"{}\"{}", assignment, name, suggestion(name, names())));
  }
  const Value& old = found->second;
  const std::string text = assignment.substr(equals + 1);
  const bool structured = old.is(Tree::Kind::list) || old.is(Tree::Kind::map);
  const Place place = old.tree()->place;
  found->second =
      Value(structured ? parse(text, *place.file) : text_tree(text, place), "vars." + name, name, place);
}

void Variables::give(const std::string& name, TreePtr value) { filled_[name] = std::move(value); }

TreePtr Variables::fill(const Value& value) {
  const Tree& tree = *value.tree();
  if (tree.kind == Tree::Kind::null) return value.tree();
  if (tree.kind == Tree::Kind::text) {
    if (tree.text.find("$<") == std::string::npos) return value.tree();
    return value.blame([&] {
      const auto whole = reference_at(tree.text);
      if (whole && whole->size() + 3 == tree.text.size() && is_name(trimmed(*whole))) {
        TreePtr found = value_of(trimmed(*whole));
        const bool local_text = found->kind == Tree::Kind::text && found->place.file == tree.place.file;
        return local_text ? text_tree(found->text, tree.place) : found;
      }
      return text_tree(fill_text(tree.text), tree.place);
    });
  }
  auto filled = std::make_shared<Tree>(Tree{tree.kind, tree.place, {}, {}});
  const bool is_map = tree.kind == Tree::Kind::map;
  const std::vector<Value> parts = is_map ? value.entries() : value.items();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    TreePtr key = tree.entries[i].key;
    if (is_map) key = text_tree(parts[i].blame([&] { return fill_text(key->text); }), key->place);
    filled->add({key, fill(parts[i])});
  }
  return filled;
}

TreePtr Variables::value_of(std::string_view name) {
  if (const auto done = filled_.find(name); done != filled_.end()) return done->second;
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) {
    throw InputError(fmt::format("unknown variable \"{}\"{}", name, suggestion(name, names())));
  }
  if (!being_filled_.emplace(name).second) {
    throw InputError(fmt::format("the variable \"{}\" is defined by itself", name));
  }
  if (being_filled_.size() > limits::kNesting) {
    throw InputError(fmt::format("variables refer to each other past the limit of {}", limits::kNesting));
  }
  TreePtr filled = fill(found->second);
  being_filled_.erase(found->first);
  return filled_[found->first] = filled;
}

std::string Variables::text_of(std::string_view name) {
  const TreePtr value = value_of(name);
  if (value->kind != Tree::Kind::text) {
    throw InputError(
        fmt::format("the variable \"{}\" is not a single value, so it cannot stand in text", name));
  }
  return value->text;
}

std::string Variables::fill_text(std::string_view text) {
  std::string filled;
  while (!text.empty()) {
    if (text.starts_with("$$<")) {
      filled += "$<";
      text.remove_prefix(3);
    } else if (const auto inside = reference_at(text)) {
      const std::string part =
          is_name(trimmed(*inside))
              ? text_of(trimmed(*inside))
              : evaluate(*inside, [this](std::string_view name) { return text_of(name); });
      if ((bytes_made_ += part.size()) > limits::kTextBytes) {
        throw InputError(fmt::format("variables expand past the limit of {} MiB", limits::kTextBytes >> 20));
      }
      filled += part;
      text.remove_prefix(inside->size() + 3);
    } else {
      filled += text[0];
      text.remove_prefix(1);
    }
  }
  return filled;
}

std::vector<std::string> Variables::names() const {
  std::vector<std::string> names;
  for (const auto& definition : definitions_) names.push_back(definition.first);
  return names;
}

std::string escape_variables(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("$<")) escaped += '$';
    escaped += text[0];
  }
  return escaped;
}

}  // namespace vgrid::yaml

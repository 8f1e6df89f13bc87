#include "grid/yaml/tree.h"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "core/text.h"
#include "grid/limits.h"

namespace vgrid::yaml {
namespace {

LineError too_deep(const Place& place) {
  return {place, fmt::format("the file nests deeper than the limit of {} levels", limits::kNesting)};
}

// Own keys win over merged ones, and an earlier merge over a later one.
TreePtr with_merges(const Tree& map) {
  auto merged = std::make_shared<Tree>(Tree{Tree::Kind::map, map.place, {}, {}});
  std::set<std::string> taken;
  for (const Entry& entry : map.entries) taken.insert(entry.key->text);
  const auto merge = [&](const Tree& source, const Place& place) {
    if (source.kind != Tree::Kind::map) throw LineError(place, "<<: only a mapping can be merged");
    for (const Entry& entry : source.entries) {
      if (taken.insert(entry.key->text).second) merged->add(entry);
    }
  };
  for (const Entry& entry : map.entries) {
    if (!entry.key->asks_merge) {
      merged->add(entry);
    } else if (entry.value->kind == Tree::Kind::list) {
      for (const Entry& item : entry.value->entries) merge(*item.value, entry.key->place);
    } else {
      merge(*entry.value, entry.key->place);
    }
  }
  return merged;
}

class Builder : public YAML::EventHandler {
 public:
  explicit Builder(const std::filesystem::path& file)
      : file_(std::make_shared<std::filesystem::path>(file)) {}

  Place at(const YAML::Mark& mark) const { return {file_, mark.line + 1}; }

  TreePtr root;

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // An empty value is marked where the next token is, which may be lines later.
    const Place where = !open_.empty() && open_.back().key ? open_.back().key->place : at(mark);
    place(std::make_shared<Tree>(Tree{Tree::Kind::null, where, {}, {}}), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag.size() > 1 && tag[0] == '!') {
      throw LineError(at(mark), fmt::format("YAML reads {} as a tag; put the text in quotes", tag));
    }
    if (text.find('\0') != std::string::npos) throw LineError(at(mark), "text cannot hold a NUL byte");
    auto tree = std::make_shared<Tree>(Tree{Tree::Kind::text, at(mark), text, {}, 1, text.size()});
    tree->asks_merge = text == "<<" && tag == "?";
    place(tree, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw LineError(at(mark), "an alias stands inside its own anchor");
    place(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Tree::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Tree::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    std::shared_ptr<Tree> tree;
    YAML::anchor_t anchor;
    TreePtr key;
    bool merges = false;
  };

  void open(Tree::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= limits::kNesting) throw too_deep(at(mark));
    open_.push_back({std::make_shared<Tree>(Tree{kind, at(mark), {}, {}}), anchor, nullptr});
  }

  void close() {
    const Open done = std::move(open_.back());
    open_.pop_back();
    place(done.merges ? with_merges(*done.tree) : done.tree, done.anchor);
  }

  void place(const TreePtr& tree, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = tree;
    if (open_.empty()) {
      if (tree->kind == Tree::Kind::null) return;
      if (root) throw LineError(tree->place, "the file holds a second YAML document; remove the `---` above");
      root = tree;
      return;
    }
    Open& parent = open_.back();
    if (parent.tree->kind == Tree::Kind::list || parent.key) {
      parent.tree->add({std::exchange(parent.key, nullptr), tree});
      return;
    }
    if (tree->kind != Tree::Kind::text) throw LineError(tree->place, "a key must be plain text");
    parent.key = tree;
    parent.merges = parent.merges || tree->asks_merge;
  }

  std::shared_ptr<const std::filesystem::path> file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, TreePtr> anchors_;
};

// yaml-cpp names the token that it missed; this names the usual reasons.
std::string advice(const std::string& text, const YAML::Exception& error) {
  const auto lines = split(text, '\n');
  if (error.mark.line < 0 || static_cast<std::size_t>(error.mark.line) >= lines.size()) return "";
  const std::string_view line = lines[error.mark.line];
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "; indent with spaces, not tabs";
  }
  if (line.starts_with("```")) return "; remove the Markdown fences";
  if (line.find("\u00a0") != std::string_view::npos)
    return "; the line has a no-break space, where YAML needs a plain one";
  const std::size_t bracket = line.find('[', std::max(error.mark.column, 1) - 1);
  if (error.msg.find("flow") != std::string::npos && bracket != std::string_view::npos) {
    return "; a range inside {...} or [...] must be quoted, as in \"node[01-04]\"";
  }
  if (error.msg != YAML::ErrorMsg::MAP_VALUE) return "";
  return "; quote text that holds \": \", start a title line with #, and check the indentation";
}

}  // namespace

void Tree::add(Entry entry) {
  values += entry.value->values;
  bytes += entry.value->bytes + (entry.key ? entry.key->bytes : 0);
  depth = std::max(depth, entry.value->depth + 1);
  if (depth > limits::kNesting) throw too_deep(place);
  if (values > limits::kValues || bytes > limits::kTextBytes) {
    throw LineError(place, fmt::format("aliases and variables expand past the limit of {} values or {} MiB",
                                       limits::kValues, limits::kTextBytes >> 20));
  }
  entries.push_back(std::move(entry));
}

TreePtr text_tree(std::string text, Place place) {
  const std::size_t bytes = text.size();
  return std::make_shared<Tree>(Tree{Tree::Kind::text, std::move(place), std::move(text), {}, 1, bytes});
}

LineError::LineError(const Place& place, const std::string& message)
    : InputError(fmt::format("{}:{}: {}", place.file->string(), place.line, message)) {}

TreePtr parse(std::string text, const std::filesystem::path& file) {
  // YAML allows lines that end in CR alone, and yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::istringstream stream(text);
  Builder builder(file);
  try {
    YAML::Parser parser(stream);
    // yaml-cpp reports empty documents without end at a stray comma, so their number is bounded.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 16) throw LineError(builder.at({}), "not valid YAML: text outside any key");
    }
  } catch (const YAML::DeepRecursion& error) {
    throw too_deep(builder.at(error.mark));
  } catch (const YAML::Exception& error) {
    throw LineError(builder.at(error.mark), "not valid YAML: " + error.msg + advice(text, error));
  }
  if (!builder.root)
    throw LineError(builder.at({}), "the file is empty; an experiment starts with `vgrid: 1`");
  return builder.root;
}

}  // namespace vgrid::yaml

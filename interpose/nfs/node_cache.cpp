#include "interpose/nfs/node_cache.h"

namespace vgrid::nfs {
namespace {

// The mount options acregmin, acdirmin, and both acregmax and acdirmax.
constexpr Duration kLeastForFiles = 3s;
constexpr Duration kLeastForFolders = 30s;
constexpr Duration kLongestLifetime = 60s;

bool lies_in(const Node& node, const Node& folder) {
  return &node == &folder || (node.parent && lies_in(*node.parent, folder));
}

}  // namespace

NodeCache::NodeCache(HostContext& host, const CacheFolder& folder, Observer& observer, bool believes)
    : host_(host), folder_(folder), observer_(observer), believes_(believes) {
  update({.id = kRootId, .mode = S_IFDIR | 0755, .links = 2}).expires = {};
}

Node* NodeCache::find(FileId id) {
  const auto found = nodes_.find(id);
  return found == nodes_.end() ? nullptr : &found->second;
}

Node* NodeCache::find(const InodeKey& key) {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

const Node::Entry* NodeCache::fresh_entry(const Node& folder, const std::string& name) const {
  const auto found = folder.entries.find(name);
  if (found == folder.entries.end() || found->second.epoch != folder.epoch) return nullptr;
  const Node* node = found->second.node;
  const bool holds = believes_ ? is_fresh(folder) && (!node || is_fresh(*node)) : node && is_fresh(*node);
  return holds ? &found->second : nullptr;
}

Node& NodeCache::update(const Attributes& attributes) {
  const auto [place, is_new] = nodes_.try_emplace(attributes.id);
  Node& node = place->second;
  const std::uint64_t known = node.attributes.version;
  // Replies that have waited for the server's disk come late.
  if (attributes.version < known) return node;
  const bool is_own_doing = attributes.changer == host_.facts().id && attributes.version_before <= known;
  if (!is_new && attributes.version != known && !is_own_doing) {
    ++node.epoch;
    observer_.invalidate(node);
  }
  if (attributes.version != known || node.lifetime == 0s) {
    node.lifetime = S_ISDIR(attributes.mode) ? kLeastForFolders : kLeastForFiles;
  } else if (!is_fresh(node)) {
    node.lifetime = std::min(2 * node.lifetime, kLongestLifetime);
  }
  node.expires = later(host_.now(), attributes.lifetime.value_or(believes_ ? node.lifetime : 0s));
  node.attributes = attributes;
  if (is_new) {
    folder_.make(node);
    by_key_[node.key] = &node;
  }
  if (is_new || attributes.version != known) folder_.apply(node);
  return node;
}

void NodeCache::absorb(const Request& request, const Reply& reply) {
  bool is_current = true;
  for (const Attributes& attributes : reply.folders) {
    if (find(attributes.id))
      is_current = update(attributes).attributes.version == attributes.version && is_current;
  }
  if (Node* shortened = reply.shortened ? find(reply.shortened->first) : nullptr)
    observer_.shorten(*shortened, reply.shortened->second);
  Node* const named = find(request.file);
  if (!named) return;
  if (reply.error == ESTALE && named->id() != kRootId) {
    named->expires = {};
    if (named->parent) named->parent->listed = 0;
  }
  if (reply.unlinked && find(reply.unlinked->id)) update(*reply.unlinked);
  Node* const file = reply.file ? &update(*reply.file) : nullptr;
  if (request.operation == Operation::rename) {
    if (file) move(*named, request, *file, is_current);
  } else if (request.operation == Operation::list) {
    if (reply.error == 0) take_listing(*named, request, reply);
  } else if (request.operation < Operation::list && (file || reply.unlinked || reply.error == ENOENT)) {
    bind(*named, request.name, file, is_current);
  }
  const bool is_new_folder = request.operation == Operation::make && file && file->is_folder();
  if (is_new_folder && file->entries.empty()) file->listed = file->epoch;
  if (Node* gone = reply.unlinked ? find(reply.unlinked->id) : nullptr; gone && gone->is_folder())
    forget(*gone);
}

void NodeCache::bind(Node& folder, const std::string& name, Node* node, bool is_current) {
  if (!is_current) folder.listed = 0;
  if (node && node->is_folder() && lies_in(folder, *node)) {
    // Other clients have turned the tree around.
    Node* below = &folder;
    while (below != node && below->parent != node) below = below->parent;
    if (below == node) return;
    node->listed = 0;
    unbind(*node, std::string(below->name));
  }
  if (folder.entries[name].node != node) {
    unbind(folder, name);
    if (node && node->parent) {
      node->parent->listed = 0;
      unbind(*node->parent, std::string(node->name));
    }
    if (node) {
      folder_.attach(folder, name, *node);
      ++node->names;
      if (node->is_folder()) std::tie(node->parent, node->name) = std::tuple(&folder, name);
    }
  }
  folder.entries[name] = {node, is_current ? folder.epoch : 0};
}

void NodeCache::unbind(Node& folder, const std::string& name) {
  const auto entry = folder.entries.extract(name);
  Node* node = entry ? entry.mapped().node : nullptr;
  if (!node) return;
  folder_.detach(folder, name, *node);
  node->parent = nullptr;
  --node->names;
  forget_if_unused(*node);
}

// A real rename keeps the path that /proc shows for an open file.
void NodeCache::move(Node& from, const Request& request, Node& node, bool is_current) {
  Node* to = find(request.other);
  if (to && from.entries[request.name].node == &node && to->entries[request.other_name].node != &node &&
      !lies_in(*to, node)) {
    unbind(*to, request.other_name);
    folder_.move(from, request.name, *to, request.other_name, node);
    from.entries.erase(request.name);
    to->entries[request.other_name] = {&node};
    if (node.is_folder()) std::tie(node.parent, node.name) = std::tie(to, request.other_name);
  }
  if (to) bind(*to, request.other_name, &node, is_current);
  bind(from, request.name, nullptr, is_current);
}

void NodeCache::take_listing(Node& folder, const Request& request, const Reply& reply) {
  std::set<std::string> gone;
  for (auto entry = folder.entries.upper_bound(request.name); entry != folder.entries.end(); ++entry) {
    if (reply.has_more && entry->first > reply.entries.back().first) break;
    gone.insert(entry->first);
  }
  for (const auto& [name, attributes] : reply.entries) {
    bind(folder, name, &update(attributes), true);
    gone.erase(name);
  }
  for (const std::string& name : gone) unbind(folder, name);
}

void NodeCache::forget_if_unused(Node& node) {
  if (!node.is_folder() && node.names == 0 && !node.is_open && node.written_end == 0 &&
      node.after_flush.empty() && !folder_.is_in_use(node))
    forget(node);
}

void NodeCache::forget(Node& node) {
  if (node.parent) unbind(*node.parent, std::string(node.name));
  while (!node.entries.empty()) unbind(node, std::string(node.entries.begin()->first));
  observer_.invalidate(node);
  folder_.destroy(node);
  by_key_.erase(node.key);
  nodes_.erase(node.id());
}

void NodeCache::distrust() {
  for (auto& [id, node] : nodes_) {
    ++node.epoch;
    node.expires = {};
    folder_.apply(node);
  }
}

}  // namespace vgrid::nfs

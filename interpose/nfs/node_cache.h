// The names and attributes that a client has cached, kept in step with its CacheFolder. Each reply brings
// them up to date. They are believed for as long as Linux's client believes them by default.
#pragma once

#include "interpose/nfs/cache_folder.h"

namespace vgrid::nfs {

class NodeCache {
 public:
  /// What the cache of the files' data must be told.
  struct Observer {
    virtual ~Observer() = default;
    /// Another client has changed it, or it is about to be forgotten.
    virtual void invalidate(Node& node) = 0;
    /// This client has cut it short.
    virtual void shorten(Node& node, std::uint64_t size) = 0;
  };

  /// Without `believes`, only what the server has given a lifetime is believed.
  NodeCache(HostContext& host, const CacheFolder& folder, Observer& observer, bool believes);
  NodeCache(const NodeCache&) = delete;

  // Each of these two may return null.
  Node* find(FileId id);
  Node* find(const InodeKey& key);
  std::map<FileId, Node>& all() { return nodes_; }

  bool is_fresh(const Node& node) const { return host_.now() < node.expires; }
  /// Null if the server must be asked.
  const Node::Entry* fresh_entry(const Node& folder, const std::string& name) const;

  void absorb(const Request& request, const Reply& reply);
  /// Forgets a file that has neither a name nor a user.
  void forget_if_unused(Node& node);
  /// Believes nothing any more.
  void distrust();

 private:
  Node& update(const Attributes& attributes);
  /// `node` may be null.
  void bind(Node& folder, const std::string& name, Node* node, bool is_current);
  void unbind(Node& folder, const std::string& name);
  void move(Node& from, const Request& request, Node& node, bool is_current);
  void take_listing(Node& folder, const Request& request, const Reply& reply);
  void forget(Node& node);

  HostContext& host_;
  const CacheFolder& folder_;
  Observer& observer_;
  bool believes_;
  std::map<FileId, Node> nodes_;
  std::map<InodeKey, Node*> by_key_;
};

}  // namespace vgrid::nfs

// The folders and attributes of a shared file system, as its first server keeps them, with Linux's rules on
// who may change what. It holds no data and makes no system calls.
#pragma once

#include <map>

#include "interpose/nfs/protocol.h"

namespace vgrid::nfs {

class NameTree {
 public:
  /// Who makes a request, and the server's date then.
  struct Origin {
    HostId client;
    Duration date;
  };

  /// Only the mode, owners and times of `root` count.
  explicit NameTree(const Attributes& root);

  /// For what the file system starts with.
  FileId add(FileId folder, const std::string& name, Attributes attributes);
  /// Null for one that has gone.
  const Attributes* find(FileId file) const;
  const std::map<std::string, FileId>& entries(FileId folder) const { return nodes_.at(folder).entries; }

  /// Carries out a request on names or attributes, or `note_written` or `close`.
  Reply serve(const Request& request, const Origin& origin);

 private:
  struct Node : Attributes {
    std::map<std::string, FileId> entries;
    FileId parent = 0;
    /// The client that keeps it open, if it has no name.
    std::optional<HostId> keeper;
  };

  // These throw CallError.
  void carry_out(const Request& request, Reply& reply);
  Node& at(FileId file);
  Node& folder_at(FileId file);
  Node* entry(const Node& folder, const std::string& name);
  void open(const Request& request, Reply& reply);
  Node& make(const Request& request);
  Node& link(const Request& request);
  void remove(const Request& request, Reply& reply);
  void rename(const Request& request, Reply& reply);
  void list(const Request& request, Reply& reply);
  void set(Node& file, const Request& request, Reply& reply);
  void resize(Node& file, std::uint64_t size, Reply& reply);

  void attach(Node& folder, const std::string& name, Node& file);
  void detach(Node& folder, const std::string& name, Node& file);
  void unlink(Node& folder, const std::string& name, FileId kept, Reply& reply);
  void touch(Node& file, bool modifies) const;

  std::map<FileId, Node> nodes_;
  FileId last_id_ = kRootId;
  Origin origin_{};
};

}  // namespace vgrid::nfs

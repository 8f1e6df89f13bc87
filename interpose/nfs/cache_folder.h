// A folder of the machine that holds a client's copy of a remote file system. Guests have its `tree` mounted,
// and their kernel works on it as on any other. vgrid makes it right just before each call.
//
// A file is there from its first look-up on, at its full size, with holes for what has not been read. Each
// has one more name in `files`, under its id, by which the worker finds it. A folder that has lost its name
// waits there too.
#pragma once

#include <filesystem>

#include "core/fd.h"
#include "interpose/fs/host_files.h"
#include "interpose/nfs/node.h"

namespace vgrid::nfs {

class CacheFolder {
 public:
  /// With `keeps_ids`, the kernel knows only one owner, and the worker has no privileges.
  CacheFolder(std::filesystem::path folder, HostFiles& files, bool keeps_ids);

  /// Makes its copy, with no name, and sets its `key`.
  void make(Node& node) const;
  void destroy(const Node& node) const;
  /// Makes the copy's owners, mode, size and times those of the node.
  void apply(const Node& node) const;

  // Call these before changing the nodes' `parent` and `name`.
  void attach(const Node& folder, const std::string& name, const Node& node) const;
  void detach(const Node& folder, const std::string& name, const Node& node) const;
  void move(const Node& from, const std::string& name, const Node& to, const std::string& new_name,
            const Node& node) const;

  /// For a regular file, whatever its mode. Unset if it is to be written while a guest runs it.
  Fd open(const Node& node, int flags) const;
  /// The same, by a descriptor of a guest's own mount.
  Fd open_as_guest(const Node& node, const Fd& path, int flags) const;
  /// Whether a guest has it open or mapped.
  bool is_in_use(const Node& node) const;
  /// The locks that guests hold on it.
  std::vector<Lock> locks_on(const Node& node) const;

 private:
  class Access;

  std::filesystem::path path_of(const Node& node) const;
  std::filesystem::path place_by_id(const Node& node) const {
    return folder_ / "files" / std::to_string(node.id());
  }

  std::filesystem::path folder_;
  HostFiles& files_;
  bool keeps_ids_;
};

}  // namespace vgrid::nfs

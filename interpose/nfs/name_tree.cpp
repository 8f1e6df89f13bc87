#include "interpose/nfs/name_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/call_error.h"

namespace vgrid::nfs {
namespace {

void require(bool condition, int error) {
  if (!condition) throw CallError{error};
}

bool owns(const Caller& caller, const Attributes& file) {
  return caller.user == 0 || caller.user == file.user;
}

void check_removal(const Caller& caller, const Attributes& folder, const Attributes& file) {
  require(caller.may(W_OK | X_OK, folder), EACCES);
  require((folder.mode & S_ISVTX) == 0 || owns(caller, folder) || owns(caller, file), EPERM);
}

}  // namespace

NameTree::NameTree(const Attributes& root) {
  Node& node = nodes_[kRootId] = {root};
  std::tie(node.id, node.links, node.version) = std::tuple(kRootId, 2, 1);
}

FileId NameTree::add(FileId folder, const std::string& name, Attributes attributes) {
  attributes.id = ++last_id_;
  attributes.links = S_ISDIR(attributes.mode) ? 1 : 0;
  attributes.version = attributes.version_before = 1;
  attach(nodes_.at(folder), name, nodes_[last_id_] = {std::move(attributes)});
  return last_id_;
}

const Attributes* NameTree::find(FileId file) const {
  const auto found = nodes_.find(file);
  return found == nodes_.end() ? nullptr : &found->second;
}

NameTree::Node& NameTree::at(FileId file) {
  require(nodes_.contains(file), ESTALE);
  return nodes_.at(file);
}

NameTree::Node& NameTree::folder_at(FileId file) {
  require(S_ISDIR(at(file).mode), ENOTDIR);
  return at(file);
}

NameTree::Node* NameTree::entry(const Node& folder, const std::string& name) {
  const auto found = folder.entries.find(name);
  return found == folder.entries.end() ? nullptr : &at(found->second);
}

void NameTree::touch(Node& file, bool modifies) const {
  if (std::exchange(file.changer, origin_.client) != origin_.client) file.version_before = file.version;
  ++file.version;
  file.changed = origin_.date;
  if (modifies) file.modified = origin_.date;
}

void NameTree::attach(Node& folder, const std::string& name, Node& file) {
  folder.entries[name] = file.id;
  folder.links += S_ISDIR(file.mode) ? 1 : 0;
  file.parent = folder.id;
  ++file.links;
}

void NameTree::detach(Node& folder, const std::string& name, Node& file) {
  folder.entries.erase(name);
  folder.links -= S_ISDIR(file.mode) ? 1 : 0;
  --file.links;
  touch(folder, true);
  touch(file, false);
}

void NameTree::unlink(Node& folder, const std::string& name, FileId kept, Reply& reply) {
  Node& file = *entry(folder, name);
  require(file.entries.empty(), ENOTEMPTY);
  detach(folder, name, file);
  if (S_ISDIR(file.mode)) file.links = 0;
  reply.unlinked = file;
  if (file.links > 0) return;
  if (file.id == kept) {
    file.keeper = origin_.client;
    return;
  }
  if (S_ISREG(file.mode)) reply.shortened = {file.id, 0};
  nodes_.erase(reply.unlinked->id);
}

Reply NameTree::serve(const Request& request, const Origin& origin) {
  origin_ = origin;
  Reply reply;
  try {
    carry_out(request, reply);
  } catch (const CallError& error) {
    reply.error = error.number;
  }
  const bool names_folder = request.operation <= Operation::list;
  for (const FileId id :
       {names_folder ? request.file : 0, request.operation == Operation::rename ? request.other : 0}) {
    if (const Attributes* folder = find(id)) reply.folders.push_back(*folder);
  }
  if (const Attributes* file = names_folder ? nullptr : find(request.file)) reply.file = *file;
  return reply;
}

void NameTree::carry_out(const Request& request, Reply& reply) {
  Node& file = at(request.file);
  switch (request.operation) {
    case Operation::look_up:
      require(entry(folder_at(file.id), request.name), ENOENT);
      reply.file = *entry(file, request.name);
      break;
    case Operation::open:
      return open(request, reply);
    case Operation::make:
      reply.file = make(request);
      break;
    case Operation::link:
      reply.file = link(request);
      break;
    case Operation::remove:
      return remove(request, reply);
    case Operation::rename:
      return rename(request, reply);
    case Operation::list:
      return list(request, reply);
    case Operation::set_attributes:
      return set(file, request, reply);
    case Operation::note_written:
      file.size = std::max(file.size, request.size);
      return touch(file, true);
    case Operation::close:
      if (file.keeper != origin_.client) break;
      reply.shortened = {request.file, 0};
      nodes_.erase(request.file);
      break;
    default:
      break;
  }
}

void NameTree::open(const Request& request, Reply& reply) {
  Node* file = entry(folder_at(request.file), request.name);
  if (!file) {
    require(request.flags & O_CREAT, ENOENT);
    reply.file = make(request);
    reply.is_new = true;
    return;
  }
  reply.file = *file;
  require((request.flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL), EEXIST);
  if (!S_ISREG(file->mode)) return;
  const int access = request.flags & O_ACCMODE;
  const bool writes = access != O_RDONLY || (request.flags & O_TRUNC);
  require(request.caller.may((access == O_WRONLY ? 0 : R_OK) | (writes ? W_OK : 0), *file), EACCES);
  if (request.flags & O_TRUNC) resize(*file, 0, reply);
  reply.file = *file;
}

NameTree::Node& NameTree::make(const Request& request) {
  Node& folder = folder_at(request.file);
  require(!entry(folder, request.name), EEXIST);
  require(request.caller.may(W_OK | X_OK, folder), EACCES);
  const mode_t mode = request.settings.mode.value();
  const bool inherits = folder.mode & S_ISGID;
  touch(folder, true);
  return at(add(folder.id, request.name,
                {.mode = mode | (inherits && S_ISDIR(mode) ? S_ISGID : 0),
                 .user = request.caller.user,
                 .group = inherits ? folder.group : request.caller.group,
                 .size = request.other_name.size(),
                 .accessed = origin_.date,
                 .modified = origin_.date,
                 .changed = origin_.date,
                 .target = request.other_name,
                 .changer = origin_.client}));
}

NameTree::Node& NameTree::link(const Request& request) {
  Node& folder = folder_at(request.file);
  Node& file = at(request.other);
  require(!entry(folder, request.name), EEXIST);
  require(request.caller.may(W_OK | X_OK, folder), EACCES);
  require(!S_ISDIR(file.mode), EPERM);
  require(file.links > 0, ENOENT);
  attach(folder, request.name, file);
  touch(folder, true);
  touch(file, false);
  return file;
}

void NameTree::remove(const Request& request, Reply& reply) {
  Node& folder = folder_at(request.file);
  const Node* file = entry(folder, request.name);
  require(file, ENOENT);
  check_removal(request.caller, folder, *file);
  const bool means_folder = request.flags & O_DIRECTORY;
  require(S_ISDIR(file->mode) == means_folder, means_folder ? ENOTDIR : EISDIR);
  unlink(folder, request.name, request.kept, reply);
}

void NameTree::rename(const Request& request, Reply& reply) {
  Node& from = folder_at(request.file);
  Node& to = folder_at(request.other);
  Node* file = entry(from, request.name);
  const Node* replaced = entry(to, request.other_name);
  require(file, ENOENT);
  if (file == replaced) return;
  for (FileId above = to.id; above != kRootId; above = at(above).parent) require(above != file->id, EINVAL);
  check_removal(request.caller, from, *file);
  require(request.caller.may(W_OK | X_OK, to), EACCES);
  if (replaced) {
    check_removal(request.caller, to, *replaced);
    require(S_ISDIR(file->mode) == S_ISDIR(replaced->mode), S_ISDIR(file->mode) ? ENOTDIR : EISDIR);
    unlink(to, request.other_name, request.kept, reply);
  }
  detach(from, request.name, *file);
  attach(to, request.other_name, *file);
  touch(to, true);
  reply.file = *file;
}

void NameTree::list(const Request& request, Reply& reply) {
  // About as many as Linux gets with their attributes in one reply.
  constexpr std::size_t kMostEntries = 200;
  const auto& entries = folder_at(request.file).entries;
  auto next = entries.upper_bound(request.name);
  for (; next != entries.end() && reply.entries.size() < kMostEntries; ++next)
    reply.entries.emplace_back(next->first, at(next->second));
  reply.has_more = next != entries.end();
}

void NameTree::resize(Node& file, std::uint64_t size, Reply& reply) {
  reply.shortened = {file.id, size};
  file.size = size;
  touch(file, true);
}

void NameTree::set(Node& file, const Request& request, Reply& reply) {
  const auto& [mode, user, group, size, accessed, modified] = request.settings;
  const Caller& caller = request.caller;
  const bool only_touches = accessed == Settings::kNow && modified == Settings::kNow;
  if (size) require(S_ISREG(file.mode), S_ISDIR(file.mode) ? EISDIR : EINVAL);
  if (size) require((request.flags & O_WRONLY) || caller.may(W_OK, file), EACCES);
  if (only_touches) require(owns(caller, file) || caller.may(W_OK, file), EACCES);
  if (mode || user || group || ((accessed || modified) && !only_touches)) require(owns(caller, file), EPERM);
  if (user && user != file.user) require(caller.user == 0, EPERM);
  if (group && group != file.group) require(caller.user == 0 || caller.in_group(*group), EPERM);

  if (size) resize(file, *size, reply);
  if ((user || group) && !S_ISDIR(file.mode)) file.mode &= ~(S_ISUID | (file.mode & S_IXGRP ? S_ISGID : 0));
  file.user = user.value_or(file.user);
  file.group = group.value_or(file.group);
  if (mode) file.mode = (file.mode & S_IFMT) | (*mode & ALLPERMS);
  if (mode && caller.user != 0 && !caller.in_group(file.group)) file.mode &= ~S_ISGID;
  if (accessed) file.accessed = accessed == Settings::kNow ? origin_.date : *accessed;
  if (modified) file.modified = modified == Settings::kNow ? origin_.date : *modified;
  touch(file, false);
}

}  // namespace vgrid::nfs

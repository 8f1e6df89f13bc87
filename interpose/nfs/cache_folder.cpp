#include "interpose/nfs/cache_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid::nfs {
namespace {

constexpr const char* kKeeping = "keep a host's copy of a remote file";

// The kernel names one lock at a time.
void find_locks(const Fd& file, std::uint64_t first, std::uint64_t end, std::vector<Lock>& found) {
  if (first >= end) return;
  struct flock probe {
    .l_type = F_WRLCK, .l_start = static_cast<off_t>(first), .l_len = static_cast<off_t>(end - first)
  };
  checked(fcntl(file.get(), F_OFD_GETLK, &probe), kKeeping);
  if (probe.l_type == F_UNLCK) return;
  const auto start = static_cast<std::uint64_t>(probe.l_start);
  const Lock lock{std::max(start, first), probe.l_len == 0 ? end : std::min(start + probe.l_len, end),
                  probe.l_type == F_WRLCK};
  find_locks(file, first, lock.first, found);
  found.push_back(lock);
  find_locks(file, lock.end, end, found);
}

}  // namespace

/// While it exists, a worker with no privileges may do anything to these nodes, whatever their modes.
class CacheFolder::Access {
 public:
  Access(const CacheFolder& cache, std::initializer_list<const Node*> nodes) : cache_(cache) {
    for (const Node* node : nodes) {
      if (cache.keeps_ids_) open_up(*node);
    }
  }
  Access(const Access&) = delete;
  ~Access() {
    for (; !changed_.empty(); changed_.pop_back())
      chmod(("/proc/self/fd/" + std::to_string(changed_.back().first.get())).c_str(), changed_.back().second);
  }

 private:
  void open_up(const Node& node) {
    if (node.parent) open_up(*node.parent);
    const mode_t needed = node.is_folder() ? S_IRWXU : S_IRUSR | S_IWUSR;
    if ((node.attributes.mode & needed) == needed || S_ISLNK(node.attributes.mode)) return;
    const std::filesystem::path path = cache_.path_of(node);
    chmod(path.c_str(), node.attributes.mode | needed);
    changed_.emplace_back(Fd(::open(path.c_str(), O_PATH | O_CLOEXEC)), node.attributes.mode);
  }

  const CacheFolder& cache_;
  std::vector<std::pair<Fd, mode_t>> changed_;
};

CacheFolder::CacheFolder(std::filesystem::path folder, HostFiles& files, bool keeps_ids)
    : folder_(std::move(folder)), files_(files), keeps_ids_(keeps_ids) {
  for (const char* part : {"files", "tree"}) std::filesystem::create_directories(folder_ / part);
}

std::filesystem::path CacheFolder::path_of(const Node& node) const {
  return node.id() == kRootId ? folder_ / "tree"
         : node.parent        ? path_of(*node.parent) / node.name
                              : place_by_id(node);
}

void CacheFolder::make(Node& node) const {
  const std::filesystem::path path = path_of(node);
  const mode_t mode = node.attributes.mode;
  if (node.id() != kRootId) {
    // Devices are shown as sockets, which cannot be opened either.
    const mode_t type = S_ISCHR(mode) || S_ISBLK(mode) ? S_IFSOCK : mode & S_IFMT;
    checked(S_ISDIR(mode)   ? mkdir(path.c_str(), S_IRWXU)
            : S_ISLNK(mode) ? symlink(node.attributes.target.c_str(), path.c_str())
                            : mknod(path.c_str(), type | S_IRUSR | S_IWUSR, 0),
            kKeeping);
  }
  struct stat status {};
  checked(lstat(path.c_str(), &status), kKeeping);
  node.key = InodeKey::of(status);
  files_.inodes.created(node.key, node.attributes.changed, 0, 0);
  files_.fifos.exist = files_.fifos.exist || S_ISFIFO(mode);
}

void CacheFolder::destroy(const Node& node) const {
  if (node.is_folder()) chmod(place_by_id(node).c_str(), S_IRWXU);
  std::error_code ignored;
  std::filesystem::remove_all(place_by_id(node), ignored);
  files_.inodes.forget(node.key);
}

void CacheFolder::apply(const Node& node) const {
  const Attributes& wanted = node.attributes;
  InodeFacts& facts = files_.inodes[node.key];
  std::tie(facts.accessed, facts.modified, facts.changed, facts.user, facts.group, facts.remote_links) =
      std::tie(wanted.accessed, wanted.modified, wanted.changed, wanted.user, wanted.group, wanted.links);
  std::optional<Access> above;
  if (node.parent) above.emplace(*this, std::initializer_list<const Node*>{node.parent});
  const std::filesystem::path path = path_of(node);
  struct stat status {};
  checked(lstat(path.c_str(), &status), kKeeping);
  // An owner that the machine's namespace lacks is left as it is.
  const bool changes_hands = !keeps_ids_ && (status.st_uid != wanted.user || status.st_gid != wanted.group) &&
                             lchown(path.c_str(), wanted.user, wanted.group) == 0;
  if (!S_ISLNK(wanted.mode) && (changes_hands || status.st_mode != wanted.mode))
    checked(chmod(path.c_str(), wanted.mode & ALLPERMS), kKeeping);
  if (!node.is_regular() || static_cast<std::uint64_t>(status.st_size) == node.size()) return;
  if (const Fd file = open(node, O_WRONLY))
    checked(ftruncate(file.get(), static_cast<off_t>(node.size())), kKeeping);
}

void CacheFolder::attach(const Node& folder, const std::string& name, const Node& node) const {
  const Access access(*this, {&folder, &node});
  const std::filesystem::path path = path_of(folder) / name;
  // A guest may have bound a socket there, of which the server knows nothing.
  unlink(path.c_str());
  checked((node.is_folder() ? rename : link)(place_by_id(node).c_str(), path.c_str()), kKeeping);
}

void CacheFolder::detach(const Node& folder, const std::string& name, const Node& node) const {
  const Access access(*this, {&folder, &node});
  const std::filesystem::path path = path_of(folder) / name;
  checked(node.is_folder() ? rename(path.c_str(), place_by_id(node).c_str()) : unlink(path.c_str()),
          kKeeping);
}

void CacheFolder::move(const Node& from, const std::string& name, const Node& to, const std::string& new_name,
                       const Node& node) const {
  const Access access(*this, {&from, &to, &node});
  const std::filesystem::path target = path_of(to) / new_name;
  unlink(target.c_str());
  checked(rename((path_of(from) / name).c_str(), target.c_str()), kKeeping);
}

Fd CacheFolder::open(const Node& node, int flags) const {
  const Access access(*this, {&node});
  Fd file(::open(place_by_id(node).c_str(), flags | O_CLOEXEC));
  if (!file && errno != ETXTBSY) throw_errno(kKeeping);
  return file;
}

Fd CacheFolder::open_as_guest(const Node& node, const Fd& path, int flags) const {
  const Access access(*this, {&node});
  Fd file = reopen(path.get(), flags);
  if (!file) throw CallError{errno};
  return file;
}

// The kernel gives a write lease only to a file's one user.
bool CacheFolder::is_in_use(const Node& node) const {
  return node.is_regular() && fcntl(open(node, O_RDONLY).get(), F_SETLEASE, F_WRLCK) < 0;
}

std::vector<Lock> CacheFolder::locks_on(const Node& node) const {
  const Fd file = open(node, O_RDONLY);
  std::vector<Lock> locks;
  find_locks(file, 0, INT64_MAX, locks);
  // On NFS, `flock` takes a lock on all bytes.
  if (flock(file.get(), LOCK_EX | LOCK_NB) < 0)
    locks.push_back({.is_exclusive = flock(file.get(), LOCK_SH | LOCK_NB) < 0});
  return locks;
}

}  // namespace vgrid::nfs

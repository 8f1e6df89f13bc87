#include "virtualizer/host/setup/skeleton.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "core/embedded.h"
#include "core/errors.h"
#include "core/fd.h"
#include "core/random.h"
#include "core/text.h"

VGRID_EMBEDDED(vgrid_event_script)

namespace vgrid::setup {
namespace {

// Only root can read the machine's passwords. Accounts with none still let su and sshd work.
std::string locked_accounts(const fs::path& list, const char* rest) {
  const std::string accounts = read_file(list).value_or("");
  std::string text;
  for (const std::string_view line : split(trimmed(accounts), '\n'))
    text.append(line.substr(0, line.find(':'))).append(rest);
  return text;
}

}  // namespace

Skeleton::Skeleton(fs::path root, bool is_image, const MountTable& mounts, bool keeps_ids)
    : root_(std::move(root)),
      keeps_ids_(keeps_ids),
      copies_etc_(keeps_ids || mounts.has_mounts_under(source("/etc"))) {
  if (is_image && keeps_ids) owners_in_image_ = image::read_owners(root_);
  if (copies_etc_) scan(mounts, "/etc", 16, true);
  if (keeps_ids) {
    scan(mounts, "/var", 3, false);
    for (const char* folder : {"/usr/local", "/opt", "/srv"}) scan(mounts, folder, 1, false);
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> accounts(std::fopen(source("/etc/passwd").c_str(), "re"),
                                                       std::fclose);
  while (const passwd* account = accounts ? fgetpwent(accounts.get()) : nullptr) {
    if (fs::path(account->pw_dir).parent_path() != "/home") continue;
    Entry& home = homes_.emplace_back(Entry{account->pw_dir, {}, true});
    home.status.st_uid = account->pw_uid;
    home.status.st_gid = account->pw_gid;
  }
}

void Skeleton::scan(const MountTable& mounts, const fs::path& folder, int depth, bool with_files) {
  Entry entry{folder, {}, false};
  const fs::path real = source(folder);
  if (mounts.is_special(real) || lstat(real.c_str(), &entry.status) < 0) return;
  // In a root that the user has unpacked, the user's own files count as root's.
  if (root_ != "/" && entry.status.st_uid == geteuid()) entry.status.st_uid = 0;
  if (root_ != "/" && entry.status.st_gid == getegid()) entry.status.st_gid = 0;
  const mode_t mode = entry.status.st_mode;
  if (!S_ISDIR(mode) && !(with_files && (S_ISREG(mode) || S_ISLNK(mode)))) return;
  entry.readable = access(real.c_str(), S_ISDIR(mode) ? R_OK | X_OK : R_OK) == 0;
  entries_.push_back(entry);
  if (!S_ISDIR(mode) || depth == 0 || folder == "/var/tmp") return;
  std::error_code ignored;
  for (const auto& child : fs::directory_iterator(real, ignored)) {
    if (with_files || child.is_directory(ignored))
      scan(mounts, folder / child.path().filename(), depth - 1, with_files);
  }
}

fs::path Skeleton::on_stage(const char* layer, const fs::path& path) const {
  return fs::path(kStage) / (layer + std::to_string(stable_hash(root_.native()))) / path.relative_path();
}

std::string Skeleton::content_of(const Entry& file) const {
  if (file.readable) return read_file(source(file.path)).value_or("");
  if (file.path == "/etc/shadow") return locked_accounts(source("/etc/passwd"), ":*:19000:0:99999:7:::\n");
  return file.path == "/etc/gshadow" ? locked_accounts(source("/etc/group"), ":*::\n") : "";
}

void Skeleton::build() const {
  const fs::path script = on_stage("skeleton", "/usr/local/bin/vgrid-event");
  make_folder(script.parent_path());
  write_file(script, vgrid_event_script());
  chmod(script.c_str(), 0755);
  for (const Entry& entry : entries_) build_entry(entry);
}

void Skeleton::build_entry(const Entry& entry) const {
  const fs::path copy = on_stage("skeleton", entry.path);
  const mode_t mode = entry.status.st_mode;
  if (S_ISLNK(mode)) {
    fs::copy_symlink(source(entry.path), copy);
  } else if (S_ISDIR(mode)) {
    make_folder(copy, mode & ALLPERMS);
    // Every look-up would fail in a folder that the user cannot enter, so the machine's is cut off.
    if (!entry.readable && !entry.path.string().starts_with("/etc/"))
      make_whiteout(on_stage("cut", entry.path));
  } else {
    write_file(copy, content_of(entry));
    chmod(copy.c_str(), mode & ALLPERMS);
  }
  if (!keeps_ids_)
    checked(lchown(copy.c_str(), entry.status.st_uid, entry.status.st_gid), "copy " + entry.path.string());
  const std::array times{entry.status.st_mtim, entry.status.st_mtim};
  utimensat(AT_FDCWD, copy.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

std::vector<fs::path> Skeleton::layers_for(const fs::path& folder) const {
  std::vector<fs::path> layers;
  for (const char* layer : {"skeleton", "cut"}) {
    if (fs::is_directory(on_stage(layer, folder))) layers.push_back(on_stage(layer, folder));
  }
  if (!replaces(folder)) layers.push_back(source(folder));
  return layers;
}

std::vector<Skeleton::Entry> Skeleton::foreign_entries() const {
  std::vector<Entry> foreign = homes_;
  std::ranges::copy_if(entries_, std::back_inserter(foreign), [](const Entry& entry) {
    return entry.status.st_uid != 0 || entry.status.st_gid != 0;
  });
  for (const launch::RuntimeEntry& entry : runtime_entries_) {
    if (entry.user != 0 || entry.group != 0)
      foreign.push_back({entry.path, {.st_uid = entry.user, .st_gid = entry.group}});
  }
  for (const auto& [path, owner] : owners_in_image_)
    foreign.push_back({path, {.st_uid = owner.first, .st_gid = owner.second}});
  return foreign;
}

}  // namespace vgrid::setup

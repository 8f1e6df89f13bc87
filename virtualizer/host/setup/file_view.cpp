#include "virtualizer/host/setup/file_view.h"

#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include <netinet/in.h>
#include <sys/xattr.h>
#include <set>
#include "core/errors.h"
#include "core/fd.h"
#include "core/machine.h"
#include "core/random.h"
#include "core/text.h"
#include "virtualizer/host/setup/kernel_folders.h"
#include "virtualizer/host/setup/results_finder.h"
#include "virtualizer/host/setup/settings_files.h"
#include "virtualizer/host/setup/written_files.h"

namespace vgrid::setup {
namespace {

constexpr mode_t kOpenToAll = 01777;

fs::path host_stage() { return fs::path(kStage) / "host"; }
fs::path in_view(const fs::path& path) { return host_stage() / "root" / path.relative_path(); }
fs::path input_mask() { return fs::path(kStage) / "input-mask"; }

fs::path step_files() { return fs::path(kStage) / "steps"; }
fs::path empty_layer() { return fs::path(kStage) / "empty"; }

// In order, as a folder in memory is listed in the order of making. The copies get the date of time 0.
void copy_in_order(const fs::path& source, const fs::path& target) {
  make_folder(target);
  const std::set<fs::path> entries(fs::directory_iterator{source}, {});
  for (const fs::path& entry : entries) {
    if (entry.filename() == kRootOfStep && target.parent_path() == step_files()) continue;
    if (fs::is_directory(fs::symlink_status(entry))) {
      copy_in_order(entry, target / entry.filename());
    } else {
      fs::copy(entry, target / entry.filename(), fs::copy_options::copy_symlinks);
    }
  }
}

}  // namespace

FileView::FileView(const Experiment& experiment, const RunFolders& folders, bool keeps_ids,
                   std::size_t workers)
    : experiment_(experiment),
      memory_{machine_memory().count / 4 / workers},
      steps_(folders.steps),
      keeps_ids_(keeps_ids) {
  for (const Site& site : experiment.grid.sites) {
    for (const HostGroup& group : site.groups)
      skeletons_.try_emplace(group.spec.root, group.spec.root, group.spec.image.has_value(), mounts_,
                             keeps_ids);
  }
  if (folders.results) kept_ = fs::canonical(*folders.results);
  disk_ = make_disk_folder();
  if (!folders.results) kept_ = disk_ / "kept";
}

void FileView::check_room(pid_t spawner) const {
  if (is_file_system_full(kept_)) throw MachineError("the disk of the results folder is full");
  if (is_file_system_full(disk_))
    throw MachineError(fmt::format("the hosts' files have filled the disk of {}; TMPDIR names another place",
                                   disk_.parent_path().string()));
  if (is_file_system_full(fmt::format("/proc/{}/root{}", spawner, kStage))) {
    throw MachineError(
        fmt::format("the hosts have filled the {} MiB of memory that they may use for files in /run, "
                    "/dev/shm and the machine's "
                    "own folders; large files belong in /tmp, /home or /grid/work",
                    memory_.count >> 20));
  }
}

std::vector<InodeKey> FileView::made_on_disk(HostId host) const {
  std::vector<fs::path> paths{kept_ / "hosts" / experiment_.grid.name_of(host)};
  std::ranges::copy(
      fs::recursive_directory_iterator(on_disk(host), fs::directory_options::skip_permission_denied),
      std::back_inserter(paths));
  std::vector<InodeKey> made;
  for (const fs::path& path : paths) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) made.push_back(InodeKey::of(status));
  }
  return made;
}

// The upper layer of an overlay holds just what has been written through it.
std::vector<fs::path> FileView::keep_written_files(HostId host, pid_t spawner, const fs::path& root) const {
  const fs::path in_memory = fmt::format("/proc/{}/root{}/hosts/{}", spawner, kStage, index(host));
  const fs::path kept = kept_files_of(host);
  std::vector<fs::path> failed;
  const auto keep = [&](const fs::path& from, const fs::path& path,
                        const std::function<bool(const fs::path&)>& is_left_out) {
    std::ranges::move(copy_written_files(from, kept / path.relative_path(), is_left_out),
                      std::back_inserter(failed));
  };
  std::set<fs::path> mirrored{"grid/event", "grid/.fuse"};
  int overlays = 0;
  for (const MirrorStep& step : plan_mirror(skeleton(host), mounts_)) {
    mirrored.insert(step.path.relative_path());
    if (step.kind != MirrorStep::Kind::overlay) continue;
    const fs::path upper = fs::path(std::to_string(overlays++)) / "upper";
    for (const fs::path& place : {on_disk(host), in_memory}) keep(place / upper, step.path, nullptr);
  }
  keep(on_disk(host) / "root", "/", [&](const fs::path& path) { return mirrored.contains(path); });
  keep(on_disk(host) / "var-tmp", "/var/tmp", nullptr);
  const HostSpec& spec = experiment_.grid.spec_of(host);
  for (const auto& [path, source] : spec.mounts) keep(further_folder(host, path) / "upper", path, nullptr);
  for (const auto& [path, disk] : spec.disks) {
    if (!spec.mounts.contains(path)) keep(further_folder(host, path) / "upper", path, nullptr);
  }
  keep(root / "run", "/run", nullptr);
  keep(root / "dev/shm", "/dev/shm", nullptr);
  return failed;
}

void FileView::prepare_run() {
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the run's mounts private");
  mount_new("tmpfs", kStage, MS_NOATIME, fmt::format("mode=755,size={}", memory_.count));
  make_folder(host_stage());
  for (const auto& [root, skeleton] : skeletons_) {
    skeleton.build();
    mirror_plans_[root] = plan_mirror(skeleton, mounts_);
  }
  for (const auto& [name, folder] : steps_) copy_in_order(folder, step_files() / name);
  make_folder(kept_ / "shared", kOpenToAll);
  make_folder(empty_layer());
  make_folder(input_mask());
  for (const fs::path& results : find_results(experiment_.input, kept_))
    make_whiteout(input_mask() / results.lexically_relative(experiment_.input));
}

void FileView::prepare_host(HostId host) const {
  make_folder(kept_ / "hosts" / experiment_.grid.name_of(host), kOpenToAll);
  prepare_hardware_folders(experiment_.grid.spec_of(host), huge_pages_);
}

void FileView::enter(HostId host) const {
  const fs::path in_memory = fs::path(kStage) / "hosts" / std::to_string(index(host));
  make_folder(in_memory);
  bind(in_memory, host_stage());
  const fs::path root = in_view("/");
  make_folder(on_disk(host) / "root");
  bind(on_disk(host) / "root", root);
  for (const char* folder : {"run", "dev"}) {
    make_folder(host_stage() / folder);
    bind(host_stage() / folder, root / folder);
  }
  mirror(host);
  make_fresh_folders(host);
  mount_kernel_folders(root, host_stage(), experiment_.grid.spec_of(host), keeps_ids_);
  mount_grid(host);
  const std::map<std::string, Fd> further = prepare_further_mounts(host);
  const std::string zone =
      read_file("/usr/share/zoneinfo/" + experiment_.grid.spec_of(host).timezone).value_or("");
  checked(chdir(root.c_str()), "enter a host's root");
  checked(syscall(SYS_pivot_root, ".", "."), "change a host's root");
  checked(umount2(".", MNT_DETACH), "detach the machine's root");
  checked(chdir("/"), "enter a host's root");
  // Only now do the links on the way to a mount point lead where they do on the host.
  for (const auto& [path, tree] : further) attach_mount(tree, path);
  write_settings_files(experiment_, host, zone);
}

// An overlay costs more to make on a disk, and not every disk can take one. So only the folders that servers
// keep their data in get their changes there. But an overlay needs extended attributes to rename a folder,
// which a tmpfs lacks before Linux 6.6.
bool FileView::mount_overlay(HostId host, const MirrorStep& step, int number) const {
  const auto& [kind, folder, source, mode, layers] = step;
  const fs::path top = *folder.relative_path().begin();
  const bool has_attributes = getxattr(host_stage().c_str(), "user.any", nullptr, 0) >= 0 || errno != ENOTSUP;
  return ((top == "var" || top == "srv" || !has_attributes) &&
          try_overlay(layers, in_view(folder), on_disk(host) / std::to_string(number))) ||
         try_overlay(layers, in_view(folder), host_stage() / std::to_string(number));
}

void FileView::mirror(HostId host) const {
  using Kind = MirrorStep::Kind;
  int overlays = 0;
  for (const MirrorStep& step : mirror_plans_.at(experiment_.grid.spec_of(host).root)) {
    const fs::path target = in_view(step.path);
    std::error_code ignored;
    if (step.kind == Kind::folder) make_folder(target, step.mode);
    if (step.kind == Kind::link) fs::create_symlink(step.source, target);
    if (step.kind == Kind::copy) fs::copy_file(step.source, target, ignored);
    if (step.kind == Kind::bind) bind_read_only(step.source, target);
    if (step.kind != Kind::overlay || mount_overlay(host, step, overlays++)) continue;
    if (step.path == "/etc") throw_errno("mount an overlay file system");
    // Some file systems cannot lie under an overlay.
    bind_read_only(step.source, target);
  }
}

void FileView::make_fresh_folders(HostId host) const {
  make_folder(in_view("/tmp"), kOpenToAll);
  make_folder(in_view("/run/lock"), kOpenToAll);
  make_folder(in_view("/root"), 0700);
  make_folder(in_view("/home"));
  for (const launch::RuntimeEntry& entry : skeleton(host).runtime_entries())
    entry.make(in_view("/"), !keeps_ids_);
  for (const Skeleton::Entry& home : skeleton(host).homes()) {
    make_folder(in_view(home.path));
    if (!keeps_ids_)
      checked(chown(in_view(home.path).c_str(), home.status.st_uid, home.status.st_gid), "make a home");
  }
  if (fs::is_directory(fs::symlink_status(in_view("/var/tmp")))) {
    make_folder(on_disk(host) / "var-tmp", kOpenToAll);
    bind(on_disk(host) / "var-tmp", in_view("/var/tmp"));
  }
}

fs::path FileView::further_folder(HostId host, const std::string& mount) const {
  return on_disk(host) / fmt::format("mount-{:x}", stable_hash(mount));
}

std::map<std::string, Fd> FileView::prepare_further_mounts(HostId host) const {
  const HostSpec& spec = experiment_.grid.spec_of(host);
  std::map<std::string, Fd> trees;
  for (const auto& [path, source] : spec.mounts) {
    const fs::path place = host_stage() / further_folder(host, path).filename();
    if (!try_overlay({source}, place / "tree", further_folder(host, path)) &&
        !try_overlay({source}, place / "tree", place))
      bind_read_only(source, place / "tree");
    trees[path] = detached_mount(place / "tree");
  }
  for (const auto& [path, disk] : spec.disks) {
    if (path == "/" || trees.contains(path)) continue;
    make_folder(further_folder(host, path) / "upper", kOpenToAll);
    trees[path] = detached_mount(further_folder(host, path) / "upper");
  }
  for (const FileSystem& system : experiment_.file_systems) {
    if (!system.is_on(host)) continue;
    make_folder(further_folder(host, system.mount) / "tree");
    trees[system.mount] = detached_mount(further_folder(host, system.mount) / "tree");
  }
  return trees;
}

std::optional<fs::path> FileView::source_at(HostId host, const std::string& path) const {
  const HostSpec& spec = experiment_.grid.spec_of(host);
  // A root's temporary files are never shown, and nor is anything of the machine's own.
  const auto is_in = [&](const char* folder) { return is_path_within(path, folder); };
  std::optional<fs::path> source;
  if (spec.root != "/" && std::ranges::none_of(std::array{"/tmp", "/run"}, is_in))
    source = skeleton(host).source(path);
  for (const auto& [mount, folder] : spec.mounts) {
    if (is_path_within(path, mount)) source = folder / fs::path(path).lexically_relative(mount);
  }
  std::error_code ignored;
  return source && fs::is_directory(fs::symlink_status(*source, ignored)) ? source : std::nullopt;
}

std::vector<FileSystemFacts> FileView::file_systems_of(HostId host) const {
  const Grid& grid = experiment_.grid;
  std::vector<FileSystemFacts> found;
  for (std::size_t number = 0; number < experiment_.file_systems.size(); ++number) {
    const FileSystem& system = experiment_.file_systems[number];
    if (!system.is_on(host)) continue;
    FileSystemFacts facts{
        .number = number, .mount = system.mount, .folder = further_folder(host, system.mount)};
    for (const HostId server : system.servers) {
      if (server == host) facts.place_among_servers = facts.servers.size();
      const Node& node = grid.node_of(server);
      const bool needs_v6 = node.ip == IpVersions::v6 || grid.node_of(host).ip == IpVersions::v6;
      facts.servers.push_back(server == host ? IpAddress(Ipv4{INADDR_LOOPBACK})
                              : needs_v6     ? ipv6_of(node.address)
                                             : node.address);
    }
    if (facts.place_among_servers) facts.source = source_at(system.servers[0], system.mount);
    for (const Skeleton::Entry& home : skeleton(system.servers[0]).homes()) {
      if (home.path.parent_path() == system.mount)
        facts.homes[home.path.filename()] = {home.status.st_uid, home.status.st_gid};
    }
    found.push_back(std::move(facts));
  }
  return found;
}

void FileView::mount_grid(HostId host) const {
  bind(kept_ / "hosts" / experiment_.grid.name_of(host), in_view("/grid/work"));
  bind(kept_ / "shared", in_view("/grid/shared"));
  if (!experiment_.grid.spec_of(host).is_vm) {
    write_file(in_view("/grid/event"), "");
    chmod(in_view("/grid/event").c_str(), 0666);
  }
  // An overlay gives each host locks of its own. One that is read-only needs two layers.
  if (!steps_.empty() && !try_overlay({step_files(), empty_layer()}, in_view("/grid/setup")))
    throw_errno("mount /grid/setup");
  const fs::path input = in_view("/grid/input");
  if (try_overlay({input_mask(), experiment_.input}, input)) return;
  // Without an overlay, results folders can only be shown empty.
  bind_read_only(experiment_.input, input);
  for (const auto& entry : fs::recursive_directory_iterator(input_mask())) {
    if (entry.is_character_file())
      mount_new("tmpfs", input / entry.path().lexically_relative(input_mask()), MS_RDONLY);
  }
}

}  // namespace vgrid::setup

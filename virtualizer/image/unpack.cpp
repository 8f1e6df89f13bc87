#include "virtualizer/image/unpack.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "core/errors.h"
#include "core/interrupt.h"
#include "core/random.h"
#include "virtualizer/image/extraction.h"
#include "virtualizer/image/manifest.h"

namespace vgrid::image {
namespace {

namespace fs = std::filesystem;

Fd open_for_reading(const fs::path& path) {
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return file;
}

void unpack(const Image& image, const fs::path& folder) {
  const bool is_layout = is_directory(image.path);
  const fs::path outer = is_layout ? image.path : folder / "outer";
  std::optional<Extraction> root;
  if (!is_layout) root.emplace(outer).add(open_for_reading(image.path), false);
  const Fd parts = open_for_reading(outer);
  const auto manifest = Manifest::read(parts, image.tag);
  if (manifest) {
    root.emplace(folder / "root");
    for (const std::string& layer : manifest->layers) root->add(open_part(parts, layer), true);
    fs::remove_all(folder / "outer");
  } else {
    if (!image.tag.empty()) throw InputError("it is a plain root, which has no tags");
    fs::rename(outer, folder / "root");
  }
  // An image of one static program has no accounts.
  root.value().add_if_missing("/etc/passwd", "root:x:0:0:root:/root:/bin/sh\n");
  root.value().add_if_missing("/etc/group", "root:x:0:\n");
  write_owners(folder / "root", root.value().owners());
  write_file(folder / "environment.json", nlohmann::json(manifest.value_or(Manifest()).environment).dump());
}

fs::path find_or_unpack(const Image& image, const fs::path& cache,
                        const std::function<void(const Image&)>& announce) {
  // A layout's index names all else in it by its hash.
  const std::string hash =
      file_hash(open_for_reading(is_directory(image.path) ? image.path / "index.json" : image.path).get());
  fs::path folder = cache / fmt::format("image-{}-{:x}", hash, stable_hash(image.tag));
  if (fs::exists(folder)) return folder;
  // Runs that start together take turns.
  const Fd lock = open_for_reading(cache);
  for (; flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; usleep(20000))
    throw_if_interrupted();
  if (fs::exists(folder)) return folder;
  announce(image);
  const fs::path draft = cache / "unfinished";
  fs::remove_all(draft);
  try {
    unpack(image, draft);
  } catch (const std::exception&) {
    fs::remove_all(draft);
    throw;
  }
  fs::rename(draft, folder);
  return folder;
}

}  // namespace

fs::path unpacked(const Image& image, const Cache& cache, const Announce& announce) {
  try {
    return find_or_unpack(image, cache(), announce);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the image {} is refused: {}", image.text(), error.what()));
  }
}

void unpack_images(Grid& grid, const StepFolders& steps, const Cache& cache, const Announce& announce) {
  std::map<std::string, fs::path> folders;
  for (Site& site : grid.sites) {
    for (HostGroup& group : site.groups) {
      std::optional<Image>& image = group.spec.image;
      if (!image || group.spec.root != image->path || (!image->step.empty() && !steps.contains(image->step)))
        continue;
      if (!image->step.empty()) image->path = steps.at(image->step) / kRootOfStep / "root.tar";
      fs::path& folder = folders[image->text()];
      if (folder.empty()) folder = unpacked(*image, cache, announce);
      group.spec.root = folder / "root";
      const fs::path settings = image->step.empty() ? folder : image->path.parent_path();
      nlohmann::json::parse(read_file(settings / "environment.json").value_or("{}"))
          .get_to(group.spec.environment);
    }
  }
}

}  // namespace vgrid::image

#include "virtualizer/image/manifest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/errors.h"
#include "virtualizer/image/extraction.h"

namespace vgrid::image {
namespace {

using Json = nlohmann::json;

Json read_json(const Fd& folder, const std::string& path) {
  return Json::parse(read_all(open_part(folder, path).get()).value_or(""));
}

std::string blob_of(const Fd& folder, const Json& descriptor) {
  std::string path = "blobs/" + descriptor.at("digest").get<std::string>();
  std::ranges::replace(path, ':', '/');
  if (lseek(open_part(folder, path).get(), 0, SEEK_END) != descriptor.at("size").get<off_t>())
    throw InputError(fmt::format("it is cut short or damaged, as {:?} has the wrong size", path));
  return path;
}

/// `images` has each image with the names that it goes by.
Json choose(const std::vector<std::pair<Json, std::vector<std::string>>>& images, const std::string& tag) {
  if (images.empty()) throw InputError("it has no image for Linux on x86-64");
  if (images.size() == 1 && tag.empty()) return images[0].first;
  const std::string wanted = tag.empty() ? "latest" : tag;
  std::vector<std::string> all;
  for (const auto& [image, names] : images) {
    for (const std::string& name : names) {
      if (name == wanted || name.ends_with(":" + wanted)) return image;
      all.push_back(fmt::format("{:?}", name));
    }
  }
  throw InputError(
      fmt::format("it has the tags {}; add one to its path, after a colon", fmt::join(all, ", ")));
}

Json find_manifest(const Fd& folder, const Json& index, const std::string& tag, int depth) {
  constexpr int kDeepest = 8;
  std::vector<std::pair<Json, std::vector<std::string>>> images;
  for (const Json& entry : index.at("manifests")) {
    if (entry.value("/platform/architecture"_json_pointer, "amd64") != "amd64" ||
        entry.value("/platform/os"_json_pointer, "linux") != "linux")
      continue;
    images.push_back(
        {entry, {entry.value("/annotations/org.opencontainers.image.ref.name"_json_pointer, "latest")}});
  }
  const Json found = read_json(folder, blob_of(folder, choose(images, tag)));
  return found.contains("manifests") && depth < kDeepest ? find_manifest(folder, found, "", depth + 1)
                                                         : found;
}

void read_config(const Json& config, Manifest& manifest) {
  if (const std::string kind = config.value("architecture", "amd64"); kind != "amd64")
    throw InputError(fmt::format("it is for {:?}, and only x86-64 programs run", kind));
  const Json settings = config.value("config", Json());
  for (const Json& entry : settings.is_object() ? settings.value("Env", Json()) : Json()) {
    const auto text = entry.get<std::string>();
    if (const std::size_t sign = text.find('='); sign != std::string::npos)
      manifest.environment[text.substr(0, sign)] = text.substr(sign + 1);
  }
}

Manifest read_oci(const Fd& folder, const std::string& tag) {
  const Json image = find_manifest(folder, read_json(folder, "index.json"), tag, 0);
  Manifest manifest;
  for (const Json& layer : image.value("layers", Json())) manifest.layers.push_back(blob_of(folder, layer));
  read_config(read_json(folder, blob_of(folder, image.at("config"))), manifest);
  return manifest;
}

Manifest read_docker(const Fd& folder, const std::string& tag) {
  std::vector<std::pair<Json, std::vector<std::string>>> images;
  for (const Json& entry : read_json(folder, "manifest.json")) {
    const Json tags = entry.value("RepoTags", Json());
    images.emplace_back(entry,
                        tags.is_null() ? std::vector<std::string>() : tags.get<std::vector<std::string>>());
  }
  const Json image = choose(images, tag);
  Manifest manifest{image.at("Layers").get<std::vector<std::string>>()};
  read_config(read_json(folder, image.at("Config")), manifest);
  return manifest;
}

}  // namespace

Fd open_part(const Fd& folder, const std::string& path) {
  Fd file = open_within(folder, path, O_RDONLY | O_NONBLOCK);
  if (!file) throw InputError(fmt::format("it lacks {:?}", path));
  return file;
}

std::optional<Manifest> Manifest::read(const Fd& folder, const std::string& tag) {
  const auto has = [&](const char* name) { return static_cast<bool>(open_within(folder, name, O_PATH)); };
  try {
    if (has("oci-layout")) return read_oci(folder, tag);
    // A root may have a manifest.json of its own.
    if (has("manifest.json") && !has("etc") && !has("bin")) return read_docker(folder, tag);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("its manifest is damaged ({})", error.what()));
  }
  return std::nullopt;
}

}  // namespace vgrid::image

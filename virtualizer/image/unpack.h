// Makes folders of the images that hosts have as their roots. Each is unpacked once, into the cache.
#pragma once

#include <functional>

#include "grid/experiment.h"

namespace vgrid::image {

using Cache = std::function<std::filesystem::path()>;
/// Is told of an image that is new to the cache.
using Announce = std::function<void(const Image&)>;

// Both throw InputError, with the image's name.

/// Returns a folder that has the image's `root`, and its environment in `environment.json`.
std::filesystem::path unpacked(const Image& image, const Cache& cache, const Announce& announce);
/// Sets the `root` and `environment` of each host that has an image. One whose step is not in `steps` is left
/// for a later call.
void unpack_images(Grid& grid, const StepFolders& steps, const Cache& cache, const Announce& announce);

}  // namespace vgrid::image

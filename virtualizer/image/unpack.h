// Makes folders of the images that hosts have as their roots. Each is unpacked once, into the cache.
#pragma once

#include <functional>

#include "grid/experiment.h"

namespace vgrid::image {

/// Sets the `root` and `environment` of each host that has an image. `announce` is told of one that is new to
/// the cache. Throws InputError, with the image's name.
void unpack_images(Grid& grid, const std::function<std::filesystem::path()>& cache,
                   const std::function<void(const Image&)>& announce);

}  // namespace vgrid::image

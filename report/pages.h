// What is made for people to look at: report.html, and a trace for Perfetto. Each returns the file's path.
#pragma once

#include <filesystem>
#include <string_view>

namespace vgrid {

// These two need only the folder's results.sqlite.
std::filesystem::path write_run_page(const std::filesystem::path& folder);
std::filesystem::path write_trace(const std::filesystem::path& folder);

/// The page's script draws whatever the JSON describes.
std::filesystem::path write_page(const std::filesystem::path& folder, std::string_view json);

}  // namespace vgrid

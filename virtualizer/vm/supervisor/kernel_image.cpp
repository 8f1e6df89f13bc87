#include "virtualizer/vm/supervisor/kernel_image.h"

#include <asm/bootparam.h>
#include <fmt/format.h>
#include <libkmod.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "core/bytes.h"
#include "core/errors.h"

namespace vgrid::vm {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSector = 512;

std::optional<setup_header> header_of(std::string_view image) {
  if (image.size() < sizeof(boot_params)) return std::nullopt;
  const auto header = header_at<setup_header>(image, offsetof(boot_params, hdr));
  const std::uint32_t magic = header.header;
  return bytes_of(magic) == "HdrS" ? std::optional(header) : std::nullopt;
}

std::vector<kmod_module*> members(kmod_list* list) {
  std::vector<kmod_module*> modules;
  for (kmod_list* entry = list; entry; entry = kmod_list_next(list, entry))
    modules.push_back(kmod_module_get_module(entry));
  kmod_module_unref_list(list);
  return modules;
}

void add_with_needs(kmod_module* module, std::vector<fs::path>& files) {
  for (kmod_module* need : members(kmod_module_get_dependencies(module))) add_with_needs(need, files);
  const char* file = kmod_module_get_path(module);
  if (file && std::ranges::count(files, fs::path(file)) == 0) files.emplace_back(file);
  kmod_module_unref(module);
}

}  // namespace

std::string_view payload_of(std::string_view image) {
  const auto header = header_of(image);
  if (!header) throw MachineError("the kernel is no bzImage");
  // The last four bytes are its size once unpacked.
  return image.substr((header->setup_sects + 1) * kSector + header->payload_offset,
                      header->payload_length - 4);
}

std::optional<fs::path> find_modules(const fs::path& kernel) {
  std::string start(kSector + UINT16_MAX + 1, '\0');
  std::ifstream(kernel).read(start.data(), start.size());
  const auto header = header_of(start);
  if (!header) return std::nullopt;
  const std::string banner = &start[kSector + header->kernel_version];
  const std::string version = banner.substr(0, banner.find(' '));
  if (version.empty()) return std::nullopt;
  const fs::path tree = kernel.parent_path().parent_path();
  for (const fs::path& base : {tree, tree / "usr", fs::path("/")}) {
    const fs::path folder = base / "lib/modules" / version;
    if (std::error_code ignored; !is_directory(folder, ignored)) continue;
    if (exists(folder / "modules.dep.bin")) return folder;
    throw MachineError(fmt::format("the modules in {} have no index; run: depmod -b {} {}", folder.string(),
                                   base.string(), version));
  }
  return std::nullopt;
}

std::vector<fs::path> module_files(const fs::path& folder, const std::vector<const char*>& names) {
  const char* no_settings = nullptr;
  const std::unique_ptr<kmod_ctx, decltype(&kmod_unref)> index(kmod_new(folder.c_str(), &no_settings),
                                                               kmod_unref);
  if (!index) throw_errno("read " + folder.string());
  std::vector<fs::path> files;
  for (const char* name : names) {
    kmod_list* found = nullptr;
    kmod_module_new_from_lookup(index.get(), name, &found);
    for (kmod_module* module : members(found)) add_with_needs(module, files);
  }
  return files;
}

}  // namespace vgrid::vm

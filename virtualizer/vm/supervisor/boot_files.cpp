#include "virtualizer/vm/supervisor/boot_files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <unistd.h>

#include <functional>
#include <memory>

#include "core/embedded.h"
#include "core/errors.h"
#include "core/fd.h"
#include "core/random.h"
#include "virtualizer/vm/agent_protocol.h"
#include "virtualizer/vm/requirements.h"
#include "virtualizer/vm/supervisor/kernel_image.h"

VGRID_EMBEDDED(vgrid_agent)

namespace vgrid::vm {
namespace {

namespace fs = std::filesystem;
using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

std::string_view agent_program() { return vgrid_agent(); }

std::string content_of(const fs::path& file) {
  auto content = read_file(file);
  if (!content) throw_errno("read " + file.string());
  return std::move(*content);
}

void check_archive(long result, const Archive& archive) {
  if (result < 0)
    throw MachineError(
        fmt::format("cannot make the files to boot from: {}", archive_error_string(archive.get())));
}

std::string unpacked(std::string_view bytes) {
  const Archive reader(archive_read_new(), archive_free);
  archive_read_support_filter_all(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_entry* entry = nullptr;
  check_archive(archive_read_open_memory(reader.get(), bytes.data(), bytes.size()), reader);
  check_archive(archive_read_next_header(reader.get(), &entry), reader);
  const Fd file = memory_file("unpacked", "");
  check_archive(archive_read_data_into_fd(reader.get(), file.get()), reader);
  return content_of(fmt::format("/proc/self/fd/{}", file.get()));
}

std::string agent_layer(const std::vector<fs::path>& modules) {
  const Fd file = memory_file("layer", "");
  const Archive writer(archive_write_new(), archive_free);
  archive_write_set_format_cpio_newc(writer.get());
  check_archive(archive_write_open_fd(writer.get(), file.get()), writer);
  const auto add = [&](const fs::path& path, mode_t type, std::string_view content = "") {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.relative_path().c_str());
    archive_entry_set_mode(entry.get(), type | 0755);
    archive_entry_set_size(entry.get(), content.size());
    check_archive(archive_write_header(writer.get(), entry.get()), writer);
    check_archive(archive_write_data(writer.get(), content.data(), content.size()), writer);
  };
  add(fs::path(kAgentPath).parent_path(), AE_IFDIR);
  add(kAgentPath, AE_IFREG, agent_program());
  add(kEarlyModules, AE_IFDIR);
  for (std::size_t i = 0; i < modules.size(); ++i) {
    add(fmt::format("{}/{:03}-{}", kEarlyModules, i, modules[i].stem().string()), AE_IFREG,
        unpacked(content_of(modules[i])));
  }
  check_archive(archive_write_close(writer.get()), writer);
  return content_of(fmt::format("/proc/self/fd/{}", file.get()));
}

std::string stamp_of(const fs::path& file) {
  return fmt::format("{} {} {};", file.string(), file_size(file),
                     last_write_time(file).time_since_epoch().count());
}

/// Several runs may make the same file at once.
fs::path cached(const fs::path& cache, std::string_view kind, const std::string& key,
                const std::function<std::string()>& make) {
  fs::path file = cache / fmt::format("{}-{:016x}", kind, stable_hash(key));
  if (exists(file)) return file;
  const std::string content = make();
  std::string draft = file.string() + "-XXXXXX";
  write_all(Fd(checked(mkstemp(draft.data()), "write " + draft)).get(), content, draft);
  fs::rename(draft, file);
  return file;
}

}  // namespace

BootFiles prepare_boot_files(const VmSpec& spec, const fs::path& cache) {
  const fs::path kernel = spec.kernel ? *spec.kernel : packaged_kernel().value();
  BootFiles files{.kernel = kernel, .modules = find_modules(kernel)};
  // It takes seconds for an emulated guest to unpack its own kernel. Debian's can be started as an ELF file.
  if (!spec.kernel)
    files.kernel =
        cached(cache, "kernel", stamp_of(kernel), [&] { return unpacked(payload_of(content_of(kernel))); });

  std::vector names{"virtio_pci", "virtio_console", "virtio_net", "9pnet_virtio", "9p", "tcp_bbr"};
  if (spec.disk) names.insert(names.end(), {"virtio_blk", "crc32c_generic", "ext4"});
  const std::vector<fs::path> modules =
      files.modules ? module_files(*files.modules, names) : std::vector<fs::path>();
  std::string key(agent_program());
  for (const fs::path& module : modules) key += stamp_of(module);
  if (spec.initrd) key += stamp_of(*spec.initrd);
  files.initramfs = cached(cache, "initramfs", key, [&] {
    // Linux unpacks one archive after another, each from a multiple of four bytes.
    std::string own = spec.initrd ? content_of(*spec.initrd) : "";
    own.resize((own.size() + 3) / 4 * 4);
    return own + agent_layer(modules);
  });
  return files;
}

}  // namespace vgrid::vm

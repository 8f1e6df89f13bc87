#include "grid/read/specs.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fd.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

template <class Enum, std::size_t count>
Enum read_named(const yaml::Value& value, const std::array<std::string_view, count>& names) {
  return static_cast<Enum>(value.choice({names.begin(), names.end()}));
}

Bytes read_mtu(const yaml::Value& value) {
  const bool bare = value.text().find_first_not_of("0123456789 ") == std::string::npos;
  const Bytes mtu = value.blame([&] { return parse_size(value.text() + (bare ? " B" : "")); });
  if (mtu < Bytes{576} || mtu > kLargestMtu) value.fail("must be from 576 to " + to_text(kLargestMtu));
  return mtu;
}

void read_tcp(const yaml::Value& value, HostSpec& host) {
  const yaml::Fields fields(value, {"congestion", "buffer", "mtu"});
  if (const auto name = fields.find("congestion"))
    host.net.tcp_congestion_control = read_named<Congestion>(*name, kCongestionNames);
  if (const auto buffer = fields.find("buffer")) {
    const Bytes size = buffer->parsed(parse_size);
    if (size < Bytes{4096} || size > Bytes{256 << 20}) buffer->fail("must be from 4 KiB to 256 MiB");
    host.net.limit_buffers(size);
  }
  if (const auto mtu = fields.find("mtu")) host.mtu = read_mtu(*mtu);
}

// A setting of several numbers may be written as in sysctl.conf, or as a list.
void read_sysctl(const yaml::Value& setting, NetSettings& settings) {
  std::string text;
  for (const yaml::Value& item : setting.items()) text += item.text() + " ";
  setting.blame([&] { settings.set(lower_case(setting.key()), text); });
}

decltype(LinkSpec::queue) parse_queue(std::string_view text) {
  if (lower_case(trimmed(text)) == "auto") return {};
  if (is_duration(text)) return std::min<Duration>(parse_duration(text), 1h);
  return parse_size(text);
}

std::string parse_timezone(std::string_view text) {
  std::string name(trimmed(text));
  if (lower_case(name) == "utc") return "UTC";
  const bool plain = name.find('.') == std::string::npos;
  if (!plain || !read_file("/usr/share/zoneinfo/" + name).value_or("").starts_with("TZif")) {
    throw InputError("\"" + name + "\" is not a zone in /usr/share/zoneinfo, such as Europe/Paris");
  }
  return name;
}

Power read_power(const yaml::Value& value, std::optional<Power> defaults) {
  const yaml::Fields fields(value, {"idle", "full"});
  if (!defaults) fields.require("full");
  Power power = defaults.value_or(Power());
  fields.read("idle", power.idle, parse_power);
  fields.read("full", power.full, parse_power);
  if (power.full < power.idle)
    value.fail(fmt::format("`full` is {} W, which is less than the {} W of `idle`", power.full, power.idle));
  return power;
}

double parse_price(std::string_view text) {
  const auto price = to_number(trimmed(text));
  if (!price || *price < 0)
    throw InputError(fmt::format("\"{}\" is not a price; write a plain number, such as 0.05", text));
  return *price;
}

HostPrice read_host_price(const yaml::Value& value, HostPrice price) {
  const yaml::Fields fields(value, {"core_hour", "host_hour"});
  fields.read("core_hour", price.core_hour, parse_price);
  fields.read("host_hour", price.host_hour, parse_price);
  return price;
}

DiskSpec read_disk(const yaml::Value& value, DiskSpec disk) {
  const yaml::Fields fields(value, {"read", "write", "latency", "size"});
  fields.read("read", disk.read, parse_rate);
  fields.read("write", disk.write, parse_rate);
  fields.read("latency", disk.latency, parse_duration);
  fields.read("size", disk.size, parse_size);
  return disk;
}

void read_root(const yaml::Value& value, HostSpec& host) {
  if (value.is(yaml::Tree::Kind::map)) {
    host.image = Image{.step = yaml::Fields(value, {"step"}).require("step").text()};
    if (host.image->step.empty()) value.fail("names no step");
  } else {
    host.image = read_image(value);
  }
  host.root = host.image->path;
  if (host.image->step.empty() && !host.image->is_packed()) host.image.reset();
}

std::filesystem::path read_boot_file(const yaml::Value& value) {
  std::error_code error;
  std::filesystem::path file = std::filesystem::canonical("." / value.file_path(), error);
  if (error || !is_regular_file(file)) value.fail("\"" + value.text() + "\" is not a file");
  return file;
}

VmSpec read_vm(const yaml::Value& value, VmSpec vm) {
  const yaml::Fields fields(value, {"kernel", "initrd", "disk", "accel"});
  if (const auto kernel = fields.find("kernel")) vm.kernel = read_boot_file(*kernel);
  if (const auto initrd = fields.find("initrd")) vm.initrd = read_boot_file(*initrd);
  if (const auto disk = fields.find("disk")) vm.disk = read_boot_file(*disk);
  if (const auto accel = fields.find("accel")) vm.accel = read_named<VmSpec::Accel>(*accel, kAccelNames);
  return vm;
}

void check_way(const yaml::Fields& fields, const LinkSpec& link) {
  if (const Bytes packet = link.mtu.value_or(kEthernetMtu);
      fields.find("queue") && link.queue_size() < packet) {
    fields.require("queue").fail(
        fmt::format("must hold one packet of {}, but holds {}", to_text(packet), to_text(link.queue_size())));
  }
  if (link.spread() > link.latency) {
    (fields.find("jitter") ? fields.require("jitter") : fields.require("latency"))
        .fail(fmt::format("a jitter of {} needs a latency of at least {:.3g} ms, or delays would be negative",
                          to_text(link.jitter), 1001 * to_seconds(link.spread())));
  }
}

}  // namespace

Speed parse_speed(std::string_view text) {
  if (lower_case(text).find("flop") == std::string::npos) return {parse_factor(text)};
  return {.flop_rate = parse_flop_rate(text)};
}

double parse_load(std::string_view text) {
  const double load = parse_share(text);
  if (load > 0.999) throw InputError("at most 99.9% of a core can be taken");
  return load;
}

bool parse_state(std::string_view text) {
  const std::vector<std::string> words{"up", "down", "on", "off", "1", "0", "true", "false"};
  const auto found = std::ranges::find(words, lower_case(trimmed(text)));
  if (found == words.end()) throw InputError(fmt::format("\"{}\" is not a state; write up or down", text));
  return (found - words.begin()) % 2 == 0;
}

std::string parse_mount_point(std::string_view text) {
  std::string path = std::filesystem::path(trimmed(text)).lexically_normal();
  if (!path.starts_with('/') || path.find('\0') != std::string::npos)
    throw InputError(fmt::format("\"{}\" is not an absolute path, such as /data", text));
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string read_mount_point(const yaml::Value& entry, const std::string& text) {
  const std::string path = entry.blame([&] { return parse_mount_point(text); });
  for (const char* own : {"/proc", "/sys", "/dev", "/grid"}) {
    if (is_path_within(path, own))
      entry.fail(fmt::format("nothing can be mounted in {}, which is vgrid's own", own));
  }
  if (path == "/") entry.fail("a host's root is described by `root` and `disk`");
  return path;
}

// As in umoci and skopeo, a colon and a tag may follow an image's path.
Image read_image(const yaml::Value& value) {
  namespace fs = std::filesystem;
  std::error_code error;
  Image image{"." / value.file_path()};
  const std::string path = image.path;
  if (const std::size_t colon = path.find(':', path.size() - std::min(path.size(), value.text().size()));
      !fs::exists(path, error) && colon != std::string::npos)
    image = {path.substr(0, colon), path.substr(colon + 1)};
  image.path = fs::canonical(image.path, error);
  if (error || (!image.is_packed() && (!image.tag.empty() || !is_directory(image.path))))
    value.fail("\"" + value.text() + "\" is not a folder or an archive");
  return image;
}

std::filesystem::path read_folder(const yaml::Value& value) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::canonical("." / value.file_path(), error);
  if (error || !is_directory(folder)) value.fail("\"" + value.text() + "\" is not a folder");
  return folder;
}

yaml::Fields host_fields(const yaml::Value& value, std::vector<std::string> extra) {
  extra.insert(extra.end(), {"cores", "speed", "load", "memory", "disk", "disks", "timezone", "root",
                             "mounts", "kind", "tcp", "sysctl", "ip", "vm", "power", "price"});
  return {value, extra};
}

HostSpec read_host_spec(const yaml::Fields& fields, HostSpec defaults) {
  HostSpec host = std::move(defaults);
  if (const auto cores = fields.find("cores"))
    host.cores = static_cast<int>(cores->integer(1, limits::kCores));
  fields.read("speed", host.speed, parse_speed);
  fields.read("load", host.load, parse_load);
  if (const auto tcp = fields.find("tcp")) read_tcp(*tcp, host);
  for (const yaml::Value& setting : fields.entries("sysctl")) read_sysctl(setting, host.net);
  if (const auto ip = fields.find("ip")) host.ip = read_named<IpVersions>(*ip, kIpVersionNames);
  fields.read("memory", host.memory, parse_size);
  if (host.memory && *host.memory < Bytes{1 << 20}) fields.require("memory").fail("must be at least 1 MiB");
  if (const auto disk = fields.find("disk")) host.disks["/"] = read_disk(*disk, host.disks["/"]);
  for (const yaml::Value& entry : fields.entries("disks")) {
    DiskSpec& disk = host.disks[read_mount_point(entry, entry.key())];
    disk = read_disk(entry, disk);
  }
  for (const yaml::Value& entry : fields.entries("mounts"))
    host.mounts[read_mount_point(entry, entry.key())] = read_folder(entry);
  if (const auto power = fields.find("power")) host.power = read_power(*power, host.power);
  if (const auto price = fields.find("price"))
    host.price = read_host_price(*price, host.price.value_or(HostPrice()));
  fields.read("timezone", host.timezone, parse_timezone);
  if (const auto root = fields.find("root")) read_root(*root, host);
  if (const auto kind = fields.find("kind")) host.is_vm = kind->choice({"process", "vm"}) == 1;
  if (const auto vm = fields.find("vm")) host.vm = read_vm(*vm, host.vm);
  return host;
}

yaml::Fields link_fields(const yaml::Value& value, std::vector<std::string> extra) {
  extra.insert(extra.end(), {"bandwidth", "latency", "loss", "queue", "jitter", "qdisc", "mtu", "state",
                             "power", "price"});
  return {value, extra};
}

LinkSpec read_whole_link_spec(const yaml::Fields& fields) {
  fields.require("bandwidth");
  fields.require("latency");
  return read_link_spec(fields, {});
}

LinkSpec read_link_spec(const yaml::Fields& fields, LinkSpec defaults) {
  LinkSpec link = defaults;
  const LinkSpec back = defaults.way(false);
  const auto bandwidth =
      read_both_ways(fields, "bandwidth", parse_rate).value_or(std::array{link.bandwidth, back.bandwidth});
  const auto latency =
      read_both_ways(fields, "latency", parse_duration).value_or(std::array{link.latency, back.latency});
  const auto loss = read_both_ways(fields, "loss", parse_share).value_or(std::array{link.loss, back.loss});
  std::tie(link.bandwidth, link.latency, link.loss) = std::tie(bandwidth[0], latency[0], loss[0]);
  link.back = {bandwidth[1], latency[1], loss[1]};
  if (link.back == LinkSpec::Back{link.bandwidth, link.latency, link.loss}) link.back.reset();
  fields.read("jitter", link.jitter, parse_duration);
  fields.read("state", link.up, parse_state);
  if (const auto qdisc = fields.find("qdisc")) link.qdisc = read_named<Qdisc>(*qdisc, kQdiscNames);
  if (const auto mtu = fields.find("mtu")) link.mtu = read_mtu(*mtu);
  if (const auto power = fields.find("power")) link.power = read_power(*power, link.power);
  if (const auto price = fields.find("price"))
    link.price = yaml::Fields(*price, {"gigabyte"}).require("gigabyte").parsed(parse_price);
  // An uplink has its LAN's queue only if it is like that LAN.
  if (link.bandwidth != defaults.bandwidth || link.latency != defaults.latency) link.queue = {};
  fields.read("queue", link.queue, parse_queue);
  for (const bool from_a : {true, false}) check_way(fields, link.way(from_a));
  return link;
}

}  // namespace vgrid

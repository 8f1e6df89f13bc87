#include "grid/read/specs.h"

#include <algorithm>

#include "core/fd.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

// Cubic needs a queue of 0.43 round trips to keep a link full, so this serves paths of up to 116 ms,
// and longer ones where this link is most of the path.
Bytes default_queue(const LinkSpec& link) {
  const Duration span = std::max<Duration>(50ms, 2 * std::min<Duration>(link.latency, 5s));
  return std::max(link.bandwidth.carried_in(span), Bytes{64 * kMtu.count});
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

DiskSpec read_disk(const yaml::Value& value, DiskSpec disk) {
  const yaml::Fields fields(value, {"read", "write", "latency"});
  fields.read("read", disk.read, parse_rate);
  fields.read("write", disk.write, parse_rate);
  fields.read("latency", disk.latency, parse_duration);
  return disk;
}

}  // namespace

std::filesystem::path read_folder(const yaml::Value& value) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::canonical("." / value.file_path(), error);
  if (error || !is_directory(folder)) value.fail("\"" + value.text() + "\" is not a folder");
  return folder;
}

yaml::Fields host_fields(const yaml::Value& value, std::vector<std::string> extra) {
  extra.insert(extra.end(), {"cores", "speed", "load", "memory", "disk", "timezone", "root", "kind"});
  return {value, extra, {"tcp", "vm"}};
}

HostSpec read_host_spec(const yaml::Fields& fields, HostSpec defaults) {
  HostSpec host = std::move(defaults);
  if (const auto cores = fields.find("cores"))
    host.cores = static_cast<int>(cores->integer(1, limits::kCores));
  if (const auto speed = fields.find("speed")) {
    if (lower_case(speed->text()).find("flop") != std::string::npos) {
      host.flop_rate = speed->parsed(parse_flop_rate);
    } else {
      host.speed = speed->parsed(parse_factor);
      host.flop_rate.reset();
    }
  }
  fields.read("load", host.load, parse_share);
  if (host.load > 0.999) fields.require("load").fail("at most 99.9% of a core can be taken");
  fields.read("memory", host.memory, parse_size);
  if (host.memory && *host.memory < Bytes{1 << 20}) fields.require("memory").fail("must be at least 1 MiB");
  if (const auto disk = fields.find("disk")) host.disk = read_disk(*disk, host.disk.value_or(DiskSpec{}));
  fields.read("timezone", host.timezone, parse_timezone);
  if (const auto root = fields.find("root")) host.root = read_folder(*root);
  if (const auto kind = fields.find("kind"); kind && kind->choice({"process", "vm"}) != 0) {
    kind->fail("this version of vgrid does not support virtual machines");
  }
  return host;
}

yaml::Fields link_fields(const yaml::Value& value, std::vector<std::string> extra) {
  extra.insert(extra.end(), {"bandwidth", "latency", "loss", "queue"});
  return {value, extra, {"jitter", "qdisc", "mtu", "state"}};
}

LinkSpec read_link_spec(const yaml::Fields& fields, LinkSpec defaults) {
  LinkSpec link = defaults;
  fields.read("bandwidth", link.bandwidth, parse_rate);
  fields.read("latency", link.latency, parse_duration);
  fields.read("loss", link.loss, parse_share);
  if (const auto queue = fields.find("queue")) {
    link.queue = queue->parsed([&](std::string_view text) {
      if (!is_duration(text)) return parse_size(text);
      return link.bandwidth.carried_in(std::min<Duration>(parse_duration(text), 1h));
    });
    if (link.queue < kMtu) queue->fail("must hold one packet of 1500 B, but holds " + to_text(link.queue));
  } else if (link.queue.count == 0 || link.bandwidth != defaults.bandwidth ||
             link.latency != defaults.latency) {
    link.queue = default_queue(link);
  }
  return link;
}

}  // namespace vgrid

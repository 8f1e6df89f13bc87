// What the worker and the agent inside a virtual machine say to each other, over a virtio serial port.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/address.h"
#include "core/bytes.h"
#include "core/net_settings.h"

namespace vgrid::vm {

/// `id` is the number of a launch, unless an opcode says otherwise.
enum class Opcode : std::uint32_t {
  // To the agent.
  settings,
  date,
  launch,
  /// With the terminal's `termios`, before its launch.
  terminal,
  window,
  /// With no bytes, it is the end of the input.
  input,
  /// To all processes of a launch, and to the first alone.
  signal,
  signal_first,
  /// `id` is the port.
  await_port,
  name_answer,
  ask_usage,

  // To the worker.
  booted,
  /// The time since `date`.
  clock,
  out,
  err,
  input_taken,
  first_exit,
  last_exit,
  /// A launch's CPU time so far.
  usage,
  usage_told,
  serving,
  /// `id` is the port that has asked.
  name_query,
};

struct GuestSettings {
  Ipv4 address;
  Bytes mtu;
  NetSettings net;
  bool has_initrd;
  bool has_disk;
  bool has_modules;
  /// The machine has one user id for all the guests' files.
  bool keeps_ids;
  bool reports_clock;
};

/// What 9p calls the host's view, its /grid, and the kernel's modules.
constexpr const char* kRootShare = "root";
constexpr const char* kGridShare = "grid";
constexpr const char* kModulesShare = "modules";
/// In the initramfs. The modules are numbered in the order of loading.
constexpr const char* kAgentPath = "/vgrid/agent";
constexpr const char* kEarlyModules = "/vgrid/modules";

struct AgentMessage {
  Opcode opcode;
  std::uint32_t id = 0;
  std::string bytes;

  template <class Value>
  Value as() const {
    return bytes.size() == sizeof(Value) ? header_at<Value>(bytes, 0) : Value{};
  }
  std::string encoded() const {
    const std::array head{static_cast<std::uint32_t>(opcode), id, static_cast<std::uint32_t>(bytes.size())};
    return std::string(bytes_of(head)) + bytes;
  }
};

/// Cuts the serial port's bytes into messages.
class MessageParser {
 public:
  void take(std::string_view bytes) { unparsed_.append(bytes); }

  std::optional<AgentMessage> next() {
    using Head = std::array<std::uint32_t, 3>;
    if (unparsed_.size() < sizeof(Head)) return std::nullopt;
    const auto [opcode, id, size] = header_at<Head>(unparsed_, 0);
    if (unparsed_.size() < sizeof(Head) + size) return std::nullopt;
    AgentMessage received{static_cast<Opcode>(opcode), id, unparsed_.substr(sizeof(Head), size)};
    unparsed_.erase(0, sizeof(Head) + size);
    return received;
  }

 private:
  std::string unparsed_;
};

}  // namespace vgrid::vm

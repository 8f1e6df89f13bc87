// A system call in words, much as strace shows it.
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "interpose/net/socket_address.h"
#include "interpose/syscalls/flag_names.h"
#include "interpose/syscalls/table.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

constexpr std::size_t kMostBytesShown = 32;
constexpr std::size_t kMostItemsShown = 16;

std::string list_text(std::vector<std::string> items, std::size_t count) {
  if (count > items.size()) items.emplace_back("...");
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// Its methods throw CallError for what cannot be read.
class ArgumentWriter {
 public:
  /// `result` is zero unless the call has succeeded.
  ArgumentWriter(const Call& call, std::size_t result)
      : call_(call), memory_(call.memory()), result_(result) {}

  std::optional<std::string> text(std::size_t index, char kind) const {
    const std::uint64_t word = call_.word(index);
    if (kind == 'i') return std::to_string(call_.integer(index));
    if (kind == 'u') return std::to_string(word);
    if (kind == 'm') return fmt::format("{:#o}", word & ALLPERMS);
    if (auto named = constant_text(kind, call_.integer(index))) return named;
    if (word == 0) return kind == 'x' ? "0" : "NULL";
    switch (kind) {
      case 's':
        return fmt::format("{:?}", memory_.read_path({word}));
      case 't':
        return fmt::format("{:.9g} s", to_seconds(to_duration(call_.read<timespec>(index))));
      case 'b':
      case 'B':
        return data_text(
            {{word}, kind == 'b' ? call_.word(index + 1) : std::min(result_, call_.word(index + 1))});
      case 'v':
      case 'V':
        return parts_text({word}, call_.integer(index + 1), kind == 'v');
      case 'h':
      case 'I':
        return message_text(call_.read<msghdr>(index), kind == 'h');
      case 'a':
      case 'A':
        return address_text(
            {{word},
             kind == 'a' ? static_cast<socklen_t>(call_.word(index + 1)) : call_.read<socklen_t>(index + 1)});
      case 'p':
        return poll_text({word}, call_.integer(index + 1));
      case 'w':
        return words_text({word});
      default:
        return std::nullopt;
    }
  }

 private:
  std::string data_text(GuestSpan data) const {
    std::string bytes(std::min(data.size, kMostBytesShown), '\0');
    memory_.read_bytes(data.start, bytes);
    return fmt::format("{:?}{}", bytes, data.size > bytes.size() ? "..." : "");
  }

  std::string parts_text(GuestPtr<GuestSpan> first, std::size_t count, bool is_input) const {
    std::vector<std::string> parts;
    std::size_t left = is_input ? SIZE_MAX : result_;
    for (GuestSpan part : memory_.read(first, std::min(count, kMostItemsShown))) {
      left -= part.size = std::min(part.size, left);
      parts.push_back(data_text(part));
    }
    return list_text(std::move(parts), count);
  }

  std::string message_text(const msghdr& message, bool is_input) const {
    const GuestSpan name{{reinterpret_cast<std::uint64_t>(message.msg_name)}, message.msg_namelen};
    return fmt::format(
        "{{{}{}}}", name.start && name.size > 0 ? address_text(name) + ", " : "",
        parts_text({reinterpret_cast<std::uint64_t>(message.msg_iov)}, message.msg_iovlen, is_input));
  }

  std::string address_text(GuestSpan span) const {
    std::string bytes(std::min(span.size, sizeof(sockaddr_storage)), '\0');
    memory_.read_bytes(span.start, bytes);
    const SocketAddress address = SocketAddress::of_bytes(bytes);
    std::string text = constant_text('F', address.family).value();
    if (address.family == AF_INET || address.family == AF_INET6) text += " " + address.endpoint.text();
    if (const std::string path = bytes.substr(offsetof(sockaddr_un, sun_path));
        address.family == AF_UNIX && !path.empty())
      text += fmt::format(" {:?}", path[0] == '\0' ? path : path.substr(0, path.find('\0')));
    return "{" + text + "}";
  }

  std::string poll_text(GuestPtr<pollfd> first, std::size_t count) const {
    std::vector<std::string> requests;
    for (const auto& [fd, wanted, found] : memory_.read(first, std::min(count, kMostItemsShown)))
      requests.push_back(fmt::format("{} {}{}", fd, *constant_text('e', wanted),
                                     result_ > 0 && found ? " -> " + *constant_text('e', found) : ""));
    return list_text(std::move(requests), count);
  }

  std::string words_text(GuestPtr<std::uint64_t> list) const {
    std::vector<std::string> words;
    for (; memory_.read(list) != 0 && words.size() < kMostItemsShown; list = list + 1)
      words.push_back(fmt::format("{:?}", memory_.read_path({memory_.read(list)})));
    return list_text(words, words.size() + (memory_.read(list) != 0));
  }

  const Call& call_;
  GuestMemory memory_;
  std::size_t result_;
};

std::string result_text(const Outcome& outcome) {
  constexpr long kLeastAddress = 1L << 40;
  if (outcome.kind == Outcome::Kind::pass || outcome.kind == Outcome::Kind::exit_thread) return "= ?";
  if (was_interrupted(outcome.value)) return "interrupted by a signal";
  if (outcome.value >= 0)
    return outcome.value >= kLeastAddress ? fmt::format("= {:#x}", outcome.value)
                                          : fmt::format("= {}", outcome.value);
  const char* name = strerrorname_np(static_cast<int>(-outcome.value));
  return fmt::format("= -1 {}", name ? name : "?");
}

}  // namespace

std::string trace_text(const Call& call, const Outcome& outcome) {
  const CallSpec& spec = *find_call(call.number());
  const ArgumentWriter writer(call, std::max(outcome.value, 0L));
  std::vector<std::string> arguments;
  for (std::size_t i = 0; spec.arguments[i]; ++i) {
    std::string& text = arguments.emplace_back(fmt::format("{:#x}", call.word(i)));
    try {
      if (spec.arguments[i] != 'A' || outcome.value >= 0)
        text = writer.text(i, spec.arguments[i]).value_or(text);
    } catch (const CallError&) {
      // What cannot be read is shown as its address.
    }
  }
  return fmt::format("{}({}) {}", spec.name, fmt::join(arguments, ", "), result_text(outcome));
}

}  // namespace vgrid

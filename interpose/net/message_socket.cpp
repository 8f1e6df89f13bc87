#include "interpose/net/message_socket.h"

#include <sys/epoll.h>

#include <climits>

#include "interpose/task/transfer.h"

namespace vgrid {

void MessageSocket::on_guest(unsigned events) {
  if ((events & EPOLLHUP) == 0) return;
  messages_.clear();
  retire();
}

void MessageSocket::queue(Message message) {
  queued_bytes_ += message.data.size();
  messages_.push_back(std::move(message));
  show_waiting(messages_.size());
  host_.scheduler().activity();
}

std::optional<long> MessageSocket::receive(Call& call, GuestFile& file, const Transfer& transfer) {
  if (messages_.empty() || (transfer.flags & MSG_ERRQUEUE)) return -EAGAIN;
  const Message message = messages_.front();
  const std::size_t size = std::min(transfer.size, message.data.size());
  if ((transfer.flags & MSG_PEEK) == 0) {
    messages_.pop_front();
    queued_bytes_ -= message.data.size();
    show_waiting(messages_.size(), &file);
  }
  call.memory().scatter(transfer.parts, 0, std::string_view(message.data).substr(0, size));
  transfer.report(call, message.sender, message.control, size < message.data.size() ? MSG_TRUNC : 0);
  return transfer.flags & MSG_TRUNC ? message.data.size() : size;
}

void MessageSocket::keep(OptionName option, std::string_view value) {
  if (value.size() < sizeof(int)) throw CallError{EINVAL};
  options_[option] = header_at<int>(value, 0);
}

std::size_t MessageSocket::receive_buffer() const {
  const int asked = option({SOL_SOCKET, SO_RCVBUF});
  return asked > 0 ? 2 * std::min<std::size_t>(asked, INT_MAX / 2) : host_.net_settings.rmem_default;
}

void MessageSocket::set_option(OptionName option, std::string_view value) {
  if (option.level != SOL_SOCKET || option.name == SO_ATTACH_FILTER) throw CallError{ENOPROTOOPT};
  if (option.name == SO_DETACH_FILTER) throw CallError{ENOENT};
  if (option.name == SO_RCVBUFFORCE) option.name = SO_RCVBUF;
  if (option.name == SO_SNDBUFFORCE) option.name = SO_SNDBUF;
  const OptionSpec* spec = find_option(option);
  if (!spec || spec->support == OptionSpec::Support::refused ||
      spec->values.kind > OptionSpec::Values::Kind::number)
    throw CallError{ENOPROTOOPT};
  keep(option, value);
}

std::string MessageSocket::get_option(OptionName name, std::string_view) {
  const std::map<int, int> facts{
      {SO_TYPE, kind_.type},
      {SO_DOMAIN, kind_.family},
      {SO_PROTOCOL, kind_.protocol},
      {SO_RCVBUF, static_cast<int>(receive_buffer())},
      {SO_SNDBUF, std::max<int>(option(name), static_cast<int>(host_.net_settings.wmem_default))}};
  if (name.level == SOL_SOCKET && facts.contains(name.name))
    return std::string(bytes_of(facts.at(name.name)));
  if (name.level == SOL_SOCKET && !find_option(name)) throw CallError{ENOPROTOOPT};
  return std::string(bytes_of(option(name)));
}

std::string gathered(const Call& call, const Transfer& transfer) {
  constexpr std::size_t kLargestMessage = 64 << 20;
  if (transfer.size > kLargestMessage) throw CallError{EMSGSIZE};
  std::string bytes(transfer.size, '\0');
  call.memory().gather(transfer.parts, 0, bytes);
  return bytes;
}

}  // namespace vgrid

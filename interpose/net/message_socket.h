// What netlink and packet sockets have in common. Like a datagram socket, each keeps its messages here, and
// its pair only shows poll whether one waits. Methods that answer a call throw CallError to fail it.
#pragma once

#include <deque>
#include <map>

#include "interpose/net/option_table.h"
#include "interpose/net/socket.h"

namespace vgrid {

class MessageSocket : public StandIn {
 public:
  MessageSocket(HostContext& host, const Socket::Kind& kind)
      : StandIn(host.worker), host_(host), kind_(kind) {}

  /// Addresses are in the bytes of the family's own `sockaddr`.
  virtual void bind(const Call& call, std::string_view address) = 0;
  virtual std::string name() const = 0;
  virtual void set_option(OptionName option, std::string_view value);
  /// `given` is what the caller's buffer holds.
  virtual std::string get_option(OptionName option, std::string_view given);
  std::size_t next_size() const { return messages_.empty() ? 0 : messages_.front().data.size(); }
  /// Until when the last message that was sent keeps its sender waiting.
  virtual Instant busy_until() const { return {}; }

  bool is_datagram_socket() const override { return true; }
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override;

 protected:
  struct Message {
    std::string data;
    std::string sender;
    std::string control;
  };

  void on_guest(unsigned events) override;
  void queue(Message message);
  int option(OptionName name) const { return options_.contains(name) ? options_.at(name) : 0; }
  /// Keeps an option that is a number.
  void keep(OptionName option, std::string_view value);
  std::size_t queued_bytes() const { return queued_bytes_; }
  std::size_t receive_buffer() const;

  HostContext& host_;
  Socket::Kind kind_;

 private:
  std::deque<Message> messages_;
  std::size_t queued_bytes_ = 0;
  std::map<OptionName, int> options_;
};

/// All that a call sends.
std::string gathered(const Call& call, const Transfer& transfer);

}  // namespace vgrid

// The sockets' hold on a connection of either model, which outlives it until the peer has everything.
#pragma once

#include "core/transport.h"

namespace vgrid::tcp {

template <class SharedPointer>
class ConnectionStream : public Stream {
 public:
  explicit ConnectionStream(SharedPointer connection) : connection_(std::move(connection)) {}
  ~ConnectionStream() override { connection_->abandon(); }

  void observe(std::function<void()> changed) override { connection_->observe(std::move(changed)); }
  void configure(const StreamOptions& options) override { connection_->configure(options); }
  bool established() const override { return connection_->established(); }
  int error() const override { return connection_->error(); }
  StreamStatistics statistics() const override { return connection_->statistics(); }
  std::size_t send_room() const override { return connection_->send_room(); }
  void send(std::string_view bytes) override { connection_->send(bytes); }
  void finish_sending() override { connection_->finish_sending(); }
  std::string_view received() const override { return connection_->received(); }
  void consume(std::size_t size) override { connection_->consume(size); }
  bool peer_finished() const override { return connection_->peer_finished(); }
  void abort() override { connection_->abort(); }

 private:
  SharedPointer connection_;
};

}  // namespace vgrid::tcp

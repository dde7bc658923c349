// A receiver takes over a pipeline whose sender has left MPI.
//
// It reads the end of the message from the sender's memory without asking, and the sender may be
// finishing at that moment and reusing its buffer. But then its last piece has been published. So
// the copy counts only if nothing from the sender is unread afterwards; otherwise it is forgotten,
// and the pieces overwrite it.

#include "message/receiver.hpp"
#include "transport/rendezvous.hpp"

namespace tutti::message {
namespace {

/// A sender that attends has a piece ready several times in this long.
constexpr platform::Nanoseconds time_between_looks = 25'000;
/// When ranks share cores, it may only be waiting for its turn.
constexpr platform::Nanoseconds crowded_time_between_looks = 1'000'000;
/// Keeps the looks to a small part of the time, however many messages are under way.
constexpr platform::Nanoseconds time_per_pipeline = 500;
/// The sender may be back soon, and its pipeline is faster. Each copy is twice the last.
constexpr Count first_takeover_bytes = 256 * kibibyte;
constexpr Count first_takeover_bytes_with_gaps = 16 * kibibyte;
/// Fetching data with gaps takes several times the work of its pipeline, so the sender gets longer.
constexpr int still_looks_with_gaps = 8;

}  // namespace

void Receiver::watch_pipeline(const ReceiveRequest& receive, const Announcement& message) {
  // A program that never polls would otherwise pile them up.
  drop_finished_pipelines();
  pipelines_.push_back({.receive = receive.id_, .send = message.send, .source = message.source});
  watches_pipelines_ = true;
}

void Receiver::drop_finished_pipelines() {
  while (!pipelines_.empty() && receives_.find(pipelines_.front().receive) == nullptr) {
    pipelines_.pop_front();
  }
}

ReceiveRequest* Receiver::pipeline_of(const Peer& peer, RequestId send) {
  for (const Pipeline& pipeline : pipelines_) {
    ReceiveRequest* receive = pipeline.send == send ? receives_.find(pipeline.receive) : nullptr;
    if (receive != nullptr && receive->peer_ == &peer) return receive;
  }
  return nullptr;
}

bool Receiver::take_over_stalled(const platform::Platform& platform) {
  drop_finished_pipelines();
  watches_pipelines_ = !pipelines_.empty();
  if (!watches_pipelines_) return false;
  const platform::Nanoseconds now = platform.clock.now();
  if (now < next_look_) return false;
  for (auto pipeline = pipelines_.begin(); pipeline != pipelines_.end(); ++pipeline) {
    ReceiveRequest* receive = receives_.find(pipeline->receive);
    if (receive != nullptr &&
        receive->peer_->connection.packets_received() == pipeline->packets_seen &&
        take_over(*pipeline, *receive)) {
      pipelines_.splice(pipelines_.end(), pipelines_, pipelines_.begin(), pipeline);
      return true;
    }
  }
  std::erase_if(pipelines_, [&](const Pipeline& old) { return !receives_.find(old.receive); });
  for (Pipeline& pipeline : pipelines_) {
    const shm::Position packets =
        receives_.find(pipeline.receive)->peer_->connection.packets_received();
    pipeline.still_looks = packets == pipeline.packets_seen ? pipeline.still_looks + 1 : 1;
    pipeline.packets_seen = packets;
    pipeline.taken_bytes = 0;
  }
  next_look_ = now +
               (platform.waiting.crowded() ? crowded_time_between_looks : time_between_looks) +
               std::ssize(pipelines_) * time_per_pipeline;
  return false;
}

bool Receiver::take_over(Pipeline& pipeline, ReceiveRequest& receive) {
  Peer& peer = *receive.peer_;
  if (peer.filling == &receive || peer.connection.has_unread()) return false;
  // Such a sender is inside MPI, and goes on when it gets a core.
  if (peer.connection.presence()->away.load(std::memory_order_relaxed)) return false;
  if (pipeline.source.has_gaps() && pipeline.still_looks < still_looks_with_gaps) return false;
  const Count first =
      pipeline.source.has_gaps() ? first_takeover_bytes_with_gaps : first_takeover_bytes;
  const Count bytes = std::min(receive.missing_, first + pipeline.taken_bytes);
  const Count start = receive.end_ - bytes;
  if (!transport::Rendezvous(peer.connection)
           .read_unasked(pipeline.source, start, receive.buffer_.window(start, bytes))) {
    return false;
  }
  pipeline.taken_bytes += bytes;
  receive.end_ = start;
  sender_.reply(peer, header::TakenOver{pipeline.send, start});
  account(receive, bytes);
  return true;
}

// An eager message that finds no room or no credit would wait for its sender's next call. A request
// to send takes neither, and lets the receiver fetch the data if that does not follow in time.
bool Sender::can_offer(const SendRequest& send) const {
  transport::Connection& connection = send.peer_->connection;
  const Count bytes = send.data_.bytes;
  return bytes > transport::Connection::smallest_in_large_crate && send.sent_ == 0 &&
         bytes <= std::min(eager_limit_, connection.largest_bulk()) && !send.options_.attended &&
         send.options_.mode == SendMode::standard && send.route_.envelope.context != note_context &&
         transport::Rendezvous(connection).can_be_fetched(send.data_);
}

void Sender::on_taken_over(const header::TakenOver& taken) {
  SendRequest* send = sends_.find(taken.send);
  if (send == nullptr) return;
  send->skipped_ += send->end_ - taken.start;
  send->end_ = taken.start;
  if (send->sent_ < send->end_) return;
  send->sent_ = send->end_;
  if (send->linked()) send->unlink();
  finish_if_done(*send);
}

}  // namespace tutti::message
